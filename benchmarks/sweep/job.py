"""What the sweep times, and the register of its kinds."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.sweep.cases import Case, Needs

# Imports what it needs, does any set-up, and returns the call to time.
Contender = Callable[[], Callable[[], Any]]


def distance(answer: Any, ours: Any) -> float:
    """The root mean square difference, against that of our answer."""
    ours = np.asarray(ours, dtype=np.float64)
    return float(np.linalg.norm(np.ravel(answer) - ours.ravel()) / (np.linalg.norm(ours) or 1.0))


@dataclass(frozen=True)
class Job:
    """Each peer is a ladder of settings, cheapest first. A name that starts "sk" is scikit-learn.

    `defaults` is our call and scikit-learn's with nothing set, if that differs from ours and the
    first rung of the first peer.
    """

    ours: Contender
    peers: Mapping[str, Sequence[Contender]]
    error: Callable[[Any, Any], float] = distance
    tolerance: float | None = None
    defaults: tuple[Contender, Contender] | None = None


@dataclass(frozen=True)
class Kind:
    group: str
    name: str
    needs: Needs
    job: Callable[[Case], Job]


KINDS: list[Kind] = []


def kind(name: str, *size: float, **needs: Any) -> Callable[[Any], Any]:
    def register(job: Any) -> Any:
        group = getattr(job, "func", job).__module__.rpartition(".")[2]
        KINDS.append(Kind(group, name, Needs(*size, **needs), job))
        return job

    return register


def named(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def using(path: str, work: Callable[[Any], Any], **options: Any) -> Contender:
    """Times `work` on a new estimator."""

    def prepare() -> Callable[[], Any]:
        make = named(path)
        return lambda: work(make(**options))

    return prepare


def calling(path: str, *arguments: Any, **options: Any) -> Contender:
    def prepare() -> Callable[[], Any]:
        function = named(path)
        return lambda: function(*arguments, **options)

    return prepare
