"""When a run ends: held-out rows that stop improving, or a loss that blows up."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Mask, Vector

# A held-out loss must fall by this share to count as an improvement.
_IMPROVEMENT = 1e-4


class DivergenceError(InputError):
    """The learning rate is too large for the data. `limit` is the top of the stable range."""

    def __init__(self, message: str, limit: float | None = None) -> None:
        super().__init__(message)
        self.limit = limit


@dataclass
class EarlyStopping:
    """Keeps the parameters that `score` finds best, and says when they have stopped improving."""

    score: Callable[[Vector], float]
    patience: int
    losses: list[float] = field(default_factory=list)
    best: Vector | None = None
    _least: float = math.inf
    _waited: int = 0

    def exhausted(self, parameters: Vector) -> bool:
        self.losses.append(loss := self.score(parameters))
        self._waited = 0 if loss < (1 - _IMPROVEMENT) * self._least else self._waited + 1
        if loss < self._least:
            self.best, self._least = parameters.copy(), loss
        return self._waited >= self.patience


def hold_out(n_rows: int, fraction: float, rng: np.random.Generator) -> Mask:
    n_held = math.ceil(fraction * n_rows)
    if not 0 < n_held < n_rows:
        raise InputError(
            f"validation_fraction={fraction} holds out {n_held} of {n_rows} sample(s). "
            "Early stopping needs rows on both sides: change it, or turn early_stopping off."
        )
    return rng.permutation(n_rows) < n_held


def diverged(rate: float, limit: float, *, scaled: bool) -> DivergenceError:
    stable = f"rates between 0 and {limit:.3g} are stable here"
    cure = "learning_rate='auto'" + ("" if scaled else " and standardize=True")
    return DivergenceError(
        f"gradient descent diverged at learning_rate={rate:g}: {stable}. "
        f"Choose one of those, or use {cure}.",
        limit,
    )
