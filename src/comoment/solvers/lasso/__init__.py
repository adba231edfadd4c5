"""Lasso and elastic net: an exact homotopy, and coordinate descent for large supports.
Inside, every problem is min ½wᵀGw − bᵀw + Σ pⱼ|wⱼ| with columns scaled to unit length.
"""
