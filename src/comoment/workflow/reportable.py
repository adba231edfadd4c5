"""How an analysis shows itself. This is the one place that imports from a layer above."""

from abc import ABC, abstractmethod
from typing import Any

from comoment.archive import Location, replacing
from comoment.workflow.account import Account
from comoment.workflow.outputs import check_outputs


class Reportable(ABC):
    account: Account

    @property
    def notices(self) -> list[str]:
        return list(self.account.notices)

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    def report(self, path: Location) -> None:
        """Write one self-contained HTML page. It holds a sample of the table's rows."""
        check_outputs([path], self.account.paths)
        page = self.to_html().encode(errors="replace")  # A file's name may not be valid Unicode.
        with replacing(path) as file:
            file.write(page)

    def to_html(self, *, inline: bool = False) -> str:
        """The report's page or, with `inline`, a frame that holds it."""
        from comoment.present.report.write import report_html

        return report_html(self, inline=inline)

    def _repr_html_(self) -> str:
        return self.to_html(inline=True)
