"""What the exact solvers are given."""

from collections.abc import Callable
from typing import NamedTuple

from comoment.shapes import Indices, Matrix, Vector


class Quadratic(NamedTuple):
    """½wᵀ gram w − cross·w, over all w or over those with no negative entry."""

    gram: Matrix
    cross: Vector
    positive: bool


class Penalty(NamedTuple):
    """At strength α, the penalty is α (l1·|w| + ½ l2·w²)."""

    l1: Vector
    l2: Vector

    def on(self, columns: Indices) -> "Penalty":
        return Penalty(self.l1[columns], self.l2[columns])


# Takes the descending alphas and weights to begin from, and gives a row of weights for each α.
PathSolver = Callable[[Quadratic, Penalty, Vector, Vector], Matrix]
