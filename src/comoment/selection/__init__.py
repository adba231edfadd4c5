"""Folds, penalty grids, cross-validation and how many components to keep.
May import solvers and everything below it.
"""
