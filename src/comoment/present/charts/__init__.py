"""Every standard chart, defined once from plain arrays.
May import the chart values in `present`, but neither painter.
"""
