"""An example as a file, or as arrays."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from comoment.datasets.catalogue import EXAMPLES, Example
from comoment.errors import InputError
from comoment.shapes import Matrix, Vector


@dataclass(frozen=True, slots=True, eq=False)
class Dataset:
    """X has one column per name, and NaN for a gap. `labels` and `groups` have one entry a row."""

    X: Matrix
    names: tuple[str, ...]
    y: Vector | None
    groups: tuple[str, ...] | None
    labels: tuple[str, ...]
    about: Example

    def __repr__(self) -> str:
        about = self.about
        return f"{about.description}\nCredit: {about.credit}\nTerms: {about.terms}"


def example_path(name: str) -> Path:
    """The gzipped CSV file that `example:NAME` reads."""
    if name not in EXAMPLES:
        raise InputError(f"there is no example {name!r}. Choose from {', '.join(EXAMPLES)}.")
    return Path(__file__).with_name("tables") / f"{name}.csv.gz"


def load_example(name: str) -> Dataset:
    """The example's numeric features, with its target, groups, row labels, credit and terms."""
    path, about = example_path(name), EXAMPLES[name]
    # A gap is an empty cell, never first in its line; no cell is quoted.
    text = gzip.decompress(path.read_bytes()).decode().replace(",,", ",nan,").replace(",,", ",nan,")
    header, *lines = text.splitlines()
    place = {column: index for index, column in enumerate(header.split(","))}
    aside = {about.target, about.group, about.label, *about.others}
    names = tuple(column for column in place if column not in aside)

    def numbers(*columns: str) -> Matrix:
        return np.loadtxt(lines, delimiter=",", usecols=[place[column] for column in columns])

    def texts(column: str) -> tuple[str, ...]:
        return tuple(line.split(",")[place[column]] for line in lines)

    return Dataset(
        numbers(*names),
        names,
        numbers(about.target) if about.target else None,
        texts(about.group) if about.group else None,
        texts(about.label) if about.label else tuple(str(row + 1) for row in range(len(lines))),
        about,
    )
