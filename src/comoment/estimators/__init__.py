"""scikit-learn classes: validation and attributes, no mathematics.
May import functions and everything below it, but not workflow.
"""
