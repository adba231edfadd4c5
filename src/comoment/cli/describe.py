"""`comoment describe`: the columns, their gaps, and their covariance and correlation."""

from collections.abc import Sequence
from pathlib import Path

from comoment.cli.options import DATA, DROP, FEATURES, JSON, REPORT, Reading, command, open_data
from comoment.cli.terminal import conclude


@command(DATA, FEATURES, DROP, REPORT, JSON)
def describe(
    data: str,
    features: Sequence[str],
    drop: Sequence[str],
    report: Path | None,
    json: bool,
    reading: Reading,
) -> None:
    """Show each column's role, gaps and spread, and the covariance and correlation."""
    from comoment.cli.describe_tables import print_description
    from comoment.workflow import description

    table = open_data(data, reading, [report])
    found = description.describe(table, features=features, drop=drop, **reading)
    conclude(found, None if json else print_description, report)
