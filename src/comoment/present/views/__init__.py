"""The standard charts of each kind of analysis, as the report and `comoment.plot` both show them.
May import the charts and workflow, but never matplotlib or scikit-learn.
"""
