"""Lasso and elastic net: exact methods on the active columns, and descent where they are too many.
Inside, every problem is min ½wᵀGw − bᵀw + α (l1·|w| + ½ l2·w²), with columns of unit length.
"""
