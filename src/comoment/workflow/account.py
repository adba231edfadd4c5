"""What an analysis did with each row and column of its table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from comoment.plurals import counted
from comoment.sources.tables import Role
from comoment.workflow.design import Design


class ColumnUse(NamedTuple):
    name: str
    role: Role
    left_out: str | None  # The reason, or None for a feature.
    gaps: int | None  # None for a column that was not read.
    levels: int | None


@dataclass(frozen=True, repr=False)
class Account:
    source: str
    paths: Sequence[Path]
    rows_read: int
    rows_used: int
    columns: Sequence[ColumnUse]
    notices: Sequence[str]
    options: Mapping[str, Any]  # The keywords that repeat the analysis.

    @classmethod
    def of(
        cls, design: Design, options: Mapping[str, Any], notices: Sequence[str] = ()
    ) -> "Account":
        table, left_out, gaps = design.table, design.features.left_out, design.gaps
        levels = {name: len(table.levels[name]) for name in design.features.categories}
        columns = [
            ColumnUse(name, role, left_out.get(name), gaps.get(name), levels.get(name))
            for name, role, *_ in table.schema.columns
        ]
        skipped = design.batches.rows_left_out
        counts = [f"Left out {counted(n, 'row')} with {why}." for why, n in sorted(skipped.items())]
        rows = design.n_rows + skipped.total(), design.n_rows
        notices = [*table.notices, *counts, *notices]
        return cls(table.label, table.paths, *rows, columns, notices, options)

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "rows": {"read": self.rows_read, "used": self.rows_used},
            "columns": [column._asdict() for column in self.columns],
            "notices": list(self.notices),
        }
