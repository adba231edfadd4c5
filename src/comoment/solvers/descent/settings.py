"""What a descent is asked to do, checked once."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias, get_args

from comoment.errors import InputError
from comoment.solvers.descent.optimizers import Optimizer, as_optimizer
from comoment.solvers.descent.schedules import Schedule, as_schedule
from comoment.sources.arguments import choice, count, number

Solver: TypeAlias = Literal["batch", "mini-batch", "stochastic"]
Auto: TypeAlias = Literal["auto"]


@dataclass(frozen=True, kw_only=True)
class Controls:
    """What steers any training. The estimators describe each field."""

    optimizer: Optimizer | str = "auto"
    learning_rate: float | Auto = "auto"
    schedule: Schedule | str = "auto"
    standardize: bool = True
    batch_size: int = 32
    max_iter: int | Auto = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10

    def __post_init__(self) -> None:
        choice("standardize", self.standardize, (True, False))
        choice("early_stopping", self.early_stopping, (True, False))
        count("batch_size", self.batch_size)
        count("n_iter_no_change", self.n_iter_no_change)
        number("validation_fraction", self.validation_fraction, 0, 1)
        if self.learning_rate != "auto":
            number("learning_rate", self.learning_rate, 1e-300)
        if self.max_iter != "auto":
            count("max_iter", self.max_iter)

    @classmethod
    def of(cls, estimator: Any) -> Self:
        return cls(**{field.name: getattr(estimator, field.name) for field in fields(cls)})

    @property
    def chooses_rates(self) -> bool:
        return self.schedule == "auto" and self.learning_rate == "auto"

    def require_no_early_stopping(self) -> None:
        if self.early_stopping:
            raise InputError("partial_fit holds no rows out. Turn early_stopping off, or use fit.")


@dataclass(frozen=True, kw_only=True)
class Settings(Controls):
    """The parameters of `GradientDescentRegressor`."""

    solver: Solver = "batch"
    alpha: float = 0.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    tol: float | Auto | None = "auto"
    shuffle: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        choice("solver", self.solver, get_args(Solver))
        choice("fit_intercept", self.fit_intercept, (True, False))
        choice("shuffle", self.shuffle, (True, False))
        number("alpha", self.alpha)
        number("l1_ratio", self.l1_ratio, 0, 1)
        if self.tol not in ("auto", None):
            number("tol", self.tol)

    @property
    def n_epochs(self) -> int:
        if self.max_iter == "auto":
            return 10_000 if self.solver == "batch" else 1000
        return self.max_iter

    @property
    def tolerance(self) -> float | None:
        if self.tol == "auto":
            return 1e-8 if self.solver == "batch" else 1e-3
        return self.tol

    @property
    def self_tuned(self) -> bool:
        """Whether the caller asks only for the least loss, and not for a way of getting there."""
        free = self.chooses_rates and self.optimizer == self.max_iter == "auto"
        return free and self.tol is not None and not self.early_stopping

    @property
    def method(self) -> Optimizer:
        if self.optimizer != "auto":
            return as_optimizer(self.optimizer)
        # Momentum pays where curvature limits the rate. For single rows, their noise does.
        accelerated = self.solver != "stochastic" and self.learning_rate == "auto"
        return as_optimizer("nesterov" if accelerated else "plain")

    def own_schedule(self) -> Schedule | None:
        """The schedule that the caller chose. A rate given without one is held constant."""
        if self.chooses_rates:
            return None
        return as_schedule("constant" if self.schedule == "auto" else self.schedule, self.n_epochs)
