"""Column names: made unique, and found again whatever their case or spacing."""

import difflib
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from comoment.errors import InputError


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: position for position, name in enumerate(names)}

    def __contains__(self, name: str) -> bool:
        return name in self._exact

    def get(self, name: str) -> int | None:
        """The position of this name, or else of the only one that differs in case or spacing."""
        if name in self._exact:
            return self._exact[name]
        matches = self._folded.get(fold(name), [])
        return self._exact[matches[0]] if len(matches) == 1 else None

    def find(self, name: str, asker: str) -> int:
        position = self.get(name)
        if position is not None:
            return position
        advice = self.suggest(name) or f"The columns are {listing(list(self._exact), 12)}."
        raise InputError(f"{asker}: there is no column {name!r}. {advice}")

    def suggest(self, name: str) -> str | None:
        near = difflib.get_close_matches(fold(name), self._folded, n=3)
        names = [known for key in near for known in self._folded[key]]
        return f"Did you mean {' or '.join(map(repr, names))}?" if names else None

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for known in self._exact:
            folded.setdefault(fold(known), []).append(known)
        return folded


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def unique_names(header: Sequence[str]) -> list[str]:
    """Blank names become column_1, column_2, … by position, and repeats get _2, _3, …"""
    taken, uses, names = set(header), dict[str, int](), []
    for position, given in enumerate(header, 1):
        name = stem = given or f"column_{position}"
        uses[stem] = uses.get(stem, 0) + 1
        if not given or uses[stem] > 1:
            while name in taken:
                name = f"{stem}_{max(uses[stem], 2)}"
                uses[stem] += name in taken
        taken.add(name)
        names.append(name)
    return names


def listing(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(cell: str) -> str:
    """A cell for a message: short, on one line, and with no control character left to act."""
    return f'"{repr(cell[:60])[1:-1]}{"…" if len(cell) > 60 else ""}"'
