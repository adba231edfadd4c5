"""Kernel PCA: the kernels, the exact and Nyström fits, and the way back to the inputs.
May import the other solvers, summary and everything below it.
"""
