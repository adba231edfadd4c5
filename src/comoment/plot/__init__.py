"""Every chart as a matplotlib Axes, from an analysis, or from a fitted estimator and its data.
May import present and everything below it.
"""

from comoment.plot.components import (
    biplot,
    component_images,
    loadings,
    outliers,
    reconstructions,
    scores,
    scree,
)
from comoment.plot.errors import influence, predicted, qq, residuals
from comoment.plot.models import coefficients, comparison, cross_validation, loss, path
from comoment.plot.tables import correlation, covariance, data_matrix, scatter_matrix

__all__ = [
    "biplot",
    "coefficients",
    "comparison",
    "component_images",
    "correlation",
    "covariance",
    "cross_validation",
    "data_matrix",
    "influence",
    "loadings",
    "loss",
    "outliers",
    "path",
    "predicted",
    "qq",
    "reconstructions",
    "residuals",
    "scatter_matrix",
    "scores",
    "scree",
]
