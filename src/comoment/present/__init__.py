"""Charts as plain values, their two painters, and the report.
May import estimators, workflow and everything below them.
"""
