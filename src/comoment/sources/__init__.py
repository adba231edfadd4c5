"""Arrays, data frames and files, turned into checked blocks of numbers.
May import linalg and everything below it.
"""
