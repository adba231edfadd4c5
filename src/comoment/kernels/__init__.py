"""Compiled loops. Importing one imports numba, so callers do it only for large jobs.
A kernel shares a file with its callees, or numba's cache goes stale. May import runtime.
"""
