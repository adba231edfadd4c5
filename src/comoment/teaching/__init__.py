"""Small worked ideas: a pseudorandom generator, the secretary problem, surfaces to descend.
May import functions and everything below it.
"""

from comoment.teaching.congruential import LCG, MINSTD, RANDU
from comoment.teaching.secretary import SecretaryCurves, hire, secretary, simulate_secretary
from comoment.teaching.surfaces import SURFACES, Surface, quadratic_surface, regression_surface

__all__ = [
    "LCG",
    "MINSTD",
    "RANDU",
    "SURFACES",
    "SecretaryCurves",
    "Surface",
    "hire",
    "quadratic_surface",
    "regression_surface",
    "secretary",
    "simulate_secretary",
]
