"""The work behind the pipeline explorer: its stages, their code, a run of them, and its downloads.
May import the explorers' shared modules and every layer below them.
"""
