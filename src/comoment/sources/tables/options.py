"""Everything that a user can say about how a table is to be read."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from comoment.errors import InputError
from comoment.sources.tables.schema import DateOrder, Role

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None means "work it out"."""

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    no_header: bool = False
    skip_rows: Sequence[int] = ()
    missing: Sequence[str] = ()
    date_order: DateOrder | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    block_rows: int | None = None
    scheduler: str | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        marks = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(mark).strip() for mark in marks))
        object.__setattr__(self, "skip_rows", tuple(sorted(set(self.skip_rows))))
        # Naming the default must not turn a byte-order mark into text.
        if (self.encoding or "").lower() in ("utf8", "utf-8"):
            object.__setattr__(self, "encoding", None)
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            object.__setattr__(self, "separator", separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise InputError(f"--separator takes a character, tab or space, not {separator!r}.")
        _check_choice("--decimal", self.decimal, (".", ","))
        _check_choice("--thousands", self.thousands, (".", ",", " ", "'"))
        _check_choice("--date-order", self.date_order, get_args(DateOrder))
        for role in self.roles.values():
            _check_choice("--role", role, get_args(Role))
        if self.decimal and self.decimal == self.thousands:
            raise InputError("--decimal and --thousands must be different marks.")
        if self.no_header and self.header_row is not None:
            raise InputError("--header-row and --no-header contradict each other. Pass one.")
        _check_count("--header-row", self.header_row)
        _check_count("--block-rows", self.block_rows)
        for row in self.skip_rows:
            _check_count("--skip-row", row)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding: {self.encoding!r} is not a text encoding, as cp1252 and utf-16 are."
            ) from None

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that --decimal gives or --thousands implies."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} takes {' or '.join(map(repr, choices))}, not {value!r}.")


def _check_count(option: str, value: int | None) -> None:
    if value is not None and not 1 <= value < 2**62:
        raise InputError(f"{option} counts from 1, so it cannot be {value}.")
