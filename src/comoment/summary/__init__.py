"""Co-moments, how they merge, and the passes over the rows that gather them.
May import sources and everything below it.
"""
