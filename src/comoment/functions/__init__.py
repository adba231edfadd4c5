"""The public plain functions: arrays or frames in, arrays out.
May import selection and everything below it, but never scikit-learn.
"""
