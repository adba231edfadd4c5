"""Gradient descent: optimisers, schedules, and the minimiser, regression and network that use them.
May import summary and everything below it.
"""
