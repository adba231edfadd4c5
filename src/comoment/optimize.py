"""Optimisers, schedules, and a minimiser for any function with a gradient."""

from comoment.solvers.descent.minimize import (
    LearningRates,
    Path,
    check_gradient,
    learning_rates,
    minimize,
)
from comoment.solvers.descent.optimizers import Adam, Momentum, Nesterov, Optimizer, Plain, RMSprop
from comoment.solvers.descent.schedules import Constant, Cosine, Exponential, InverseTime, Step
from comoment.solvers.descent.stopping import DivergenceError

__all__ = [
    "Adam",
    "Constant",
    "Cosine",
    "DivergenceError",
    "Exponential",
    "InverseTime",
    "LearningRates",
    "Momentum",
    "Nesterov",
    "Optimizer",
    "Path",
    "Plain",
    "RMSprop",
    "Step",
    "check_gradient",
    "learning_rates",
    "minimize",
]
