"""A table in, an analysis out, and the models that it saves.
May import functions and everything below it, but never scikit-learn.
"""
