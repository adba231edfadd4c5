"""Which columns of a table an analysis uses, and why it leaves out the others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from comoment.errors import InputError
from comoment.sources.tables import Schema
from comoment.sources.tables.names import listing
from comoment.sources.tables.schema import TRUTH

Names = Iterable[str] | str

_UNUSED = {"identifier": "identifier", "constant": "constant", "text": "free text"}


@dataclass(frozen=True)
class Features:
    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    left_out: Mapping[str, str]  # The reason for each other column.
    label: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.numbers, *self.categories)

    @property
    def groupings(self) -> tuple[str, ...]:
        """The categories that an analysis of numbers alone left out, to colour its charts by."""
        return tuple(name for name, why in self.left_out.items() if why == "category")


def as_names(names: Names | None) -> tuple[str, ...]:
    """One name, or any collection of them, such as a frame's `columns`."""
    if names is None:
        return ()
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names if several else [names]))


def find_columns(schema: Schema, names: Names, option: str) -> list[str]:
    """Each of `names` is a column, or else a list of columns with commas between them."""
    found = []
    for name in as_names(names):
        whole = schema.index.get(name) is not None
        found += [schema.find(one, option).name for one in ([name] if whole else name.split(","))]
    return list(dict.fromkeys(found))


def choose_features(
    schema: Schema,
    features: Names = (),
    drop: Names = (),
    *,
    reserved: Mapping[str, str] | None = None,
    categories: bool = True,
) -> Features:
    """Numbers, dates and categories are used, unless `features` names the columns outright.

    `reserved` gives the reason for each column that has another job, such as the target.
    """
    asked = set(find_columns(schema, features, "--features"))
    left_out = dict.fromkeys(find_columns(schema, drop, "--drop"), "named in --drop")
    left_out |= {name: why for name, why in (reserved or {}).items() if name not in asked}
    used: dict[bool, list[str]] = {False: [], True: []}
    for name, role, reads_as, reason, _, unit, _ in schema.columns:
        if name in left_out:
            continue
        if asked and name not in asked:
            left_out[name] = "not in --features"
        elif role in _UNUSED and not asked:
            left_out[name] = f"{_UNUSED[role]}: {reason}"
        elif reads_as != "category" or categories:
            used[reads_as == "category"].append(name)
        elif asked and unit == TRUTH:
            used[False].append(name)
        elif asked:
            raise InputError(f"--features: column {name!r} holds text, and numbers are needed.")
        else:
            left_out[name] = "category"
    in_order = {name: left_out[name] for name in schema.names if name in left_out}
    return Features(tuple(used[False]), tuple(used[True]), in_order, label_column(schema))


def label_column(schema: Schema) -> str | None:
    """The column that names the rows."""
    return next(iter(schema.with_role("identifier") or schema.with_role("text")), None)


def require_features(features: Features, source: str) -> None:
    if not features.names:
        reasons = [f"{name} ({why})" for name, why in features.left_out.items()]
        raise InputError(
            f"{source} has no columns to use as features. Left out: {listing(reasons)}. "
            "Name some with --features, or change a column's role with --role."
        )
