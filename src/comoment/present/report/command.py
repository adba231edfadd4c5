"""The command, or the Python call, that makes a report again."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from comoment.workflow.account import Account

_FLAGS = {"roles": "role", "skip_rows": "skip-row"}
_PYTHON_NAMES = {"describe": "describe", "pca": "reduce", "fit": "analyze"}


def command(name: str, account: Account, defaults: Mapping[str, Any] | None = None) -> str:
    """The shell command for a file, and the Python call for a table that was in memory."""
    usual = defaults or {}
    options = {key: v for key, v in account.options.items() if _differs(v, usual.get(key))}
    piped = account.source == "standard input"
    if not (account.paths or piped):
        keywords = "".join(f", {key}={value!r}" for key, value in options.items())
        return f'comoment.{_PYTHON_NAMES[name]}(table{keywords}).report("report.html")'
    source = "-" if piped else "./" * account.source.startswith("-") + account.source
    flags = [word for key, value in options.items() for word in _flag(key, value)]
    return shlex.join(["comoment", name, source, *flags, "--report", "report.html"])


def _differs(value: Any, usual: Any) -> bool:
    if isinstance(value, bool):
        return value != bool(usual)
    return value is not None and value != usual


def _flag(key: str, value: Any) -> Iterator[str]:
    name = _FLAGS.get(key, key.replace("_", "-"))
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
        return
    if key == "layers":
        value = ",".join(map(str, value)) or "none"
    if isinstance(value, Mapping):
        value = [f"{column}={role}" for column, role in value.items()]
    for one in value if isinstance(value, list | tuple | set | range) else [value]:
        yield from (f"--{name}", str(one))
