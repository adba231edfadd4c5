"""What each column is, in the form that a model stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from comoment.errors import InputError
from comoment.sources.tables.limits import MOST_COLUMNS
from comoment.sources.tables.names import NameIndex

Role = Literal["number", "category", "date", "identifier", "constant", "text"]
Reading = Literal["number", "category", "date"]
DateOrder = Literal["dmy", "mdy"]
CLOCK, TRUTH = "h:mm", "true/false"
SET_BY_ROLE = "is set by --role"


class Column(NamedTuple):
    name: str
    role: Role = "number"
    reads_as: Reading = "number"  # How to use the column when it is asked for despite its role.
    reason: str = ""
    date_order: DateOrder | None = None
    unit: str = ""  # What follows every number, as in "12 kg", or else CLOCK or TRUTH.
    sign: str = ""  # The % or currency that its numbers showed, once all have been read.


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    missing: tuple[str, ...] = ()  # Marks beyond the usual ones.
    decimal: str | None = None  # None when no cell showed which mark it is.

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    def find(self, name: str, asker: str = "the table") -> Column:
        """The column of this name in any case. The error starts with `asker`, such as --target."""
        return self.columns[self.index.find(name, asker)]

    def with_role(self, *roles: Role) -> list[str]:
        return [column.name for column in self.columns if column.role in roles]

    def to_json(self) -> dict[str, Any]:
        columns = [column._asdict() for column in self.columns]
        return {"columns": columns, "missing": list(self.missing), "decimal": self.decimal}

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        match stored:
            case {"columns": list(columns), "missing": list(missing), "decimal": "." | "," | None}:
                if len(columns) <= MOST_COLUMNS and all(isinstance(mark, str) for mark in missing):
                    schema = cls(tuple(map(_column, columns)), tuple(missing), stored["decimal"])
                    if len(set(schema.names)) == len(columns):
                        return schema
        raise InputError(_DAMAGED)


class Fitted(NamedTuple):
    """What a model asks of a table that is read for it."""

    schema: Schema  # Decides the roles.
    features: Sequence[str]  # Must be present.
    levels: Mapping[str, Sequence[str]]  # Keep their codes.
    sizes: Mapping[str, float]  # Of each number's largest value, which tells 12 from 12%.


_DAMAGED = "the model's description of its columns is damaged. Fit the model again."
_FIELDS = set(Column._fields)
_ROLES, _READINGS, _ORDERS = get_args(Role), get_args(Reading), (None, *get_args(DateOrder))


def _column(stored: Any) -> Column:
    if isinstance(stored, dict) and stored.keys() | {"sign"} == _FIELDS:
        name, role, reads_as, reason, order, unit, sign = column = Column(**stored)
        texts = type(name) is type(reason) is type(unit) is type(sign) is str
        if texts and role in _ROLES and reads_as in _READINGS and order in _ORDERS:
            return column
    raise InputError(_DAMAGED)
