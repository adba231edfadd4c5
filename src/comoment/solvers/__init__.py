"""The mathematics: one method per file, from arrays or a summary to a frozen result.
May import summary and everything below it.
"""
