"""An analysis as one self-contained page: what it says, and the HTML that says it.
May import the charts and workflow, but never matplotlib or scikit-learn.
"""
