"""Principal components: the three routes to them, and what is done with them afterwards.
May import the other solvers, summary and everything below it.
"""
