"""Operators, factorisations and Krylov methods, with no statistics in them.
May import kernels and runtime.
"""
