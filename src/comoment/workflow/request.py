"""Everything that a user can ask of a fit, checked before any row is read."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Literal, get_args

from comoment.errors import InputError
from comoment.sources import arguments
from comoment.workflow.columns import Names, as_names

Family = Literal["ols", "ridge", "lasso", "elastic-net", "pcr"]
MOST_FOLDS = 100


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is the option of `comoment fit` that has its name."""

    target: str
    features: Names = ()
    drop: Names = ()
    model: str = "auto"
    alpha: float | None = None
    l1_ratio: float | None = None
    components: int | None = None
    solver: str = "exact"
    one_se: bool = False
    force: Names = ()
    log_target: bool = False
    weights: str | None = None
    group: str | None = None
    time: str | None = None
    folds: int = 5
    test_size: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "features", "drop", "force":
            object.__setattr__(self, name, as_names(getattr(self, name)))
        for name in "target", "weights", "group", "time":
            if isinstance(given := getattr(self, name), Sized) and not isinstance(
                given, str | tuple
            ):
                raise InputError(
                    f"{name} is the name of a column, not a {type(given).__name__}. Put the "
                    "values in the table, and name their column."
                )
        arguments.choice("--model", self.model, ("auto", *get_args(Family)))
        if self.test_size != 0:
            arguments.number("--test-size", self.test_size, 1e-6, 0.5)
        arguments.count("--seed", self.seed, 0)
        if arguments.count("--folds", self.folds, 2) > MOST_FOLDS:
            raise InputError(f"--folds must be at most {MOST_FOLDS}, not {self.folds}.")
        if self.alpha is not None:
            arguments.number("--alpha", self.alpha)
            self._require("--alpha", "ridge", "lasso", "elastic-net")
        if self.l1_ratio is not None:
            arguments.number("--l1-ratio", self.l1_ratio, 0.0, 1.0)
            self._require("--l1-ratio", "elastic-net", "auto")
        if self.components is not None:
            arguments.count("--components", self.components)
            self._require("--components", "pcr")
        arguments.choice("--solver", self.solver, ("exact", "batch", "mini-batch", "stochastic"))
        if self.solver != "exact":
            self._require("--solver", "auto", "ols", "ridge", "lasso", "elastic-net")
        if self.group is not None and self.time is not None:
            raise InputError("--group and --time are two ways to split the rows. Pass one.")

    @property
    def families(self) -> list[str]:
        if self.model != "auto":
            return [self.model]
        extras = {"elastic-net": self.l1_ratio is not None, "pcr": self.solver == "exact"}
        return ["ols", "ridge", "lasso", *(family for family, wanted in extras.items() if wanted)]

    def _require(self, option: str, *models: str) -> None:
        if self.model not in models:
            raise InputError(f"{option} needs --model {' or '.join(models)}, not {self.model}.")
