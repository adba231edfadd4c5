"""`comoment explore`: serve the explorers on this machine, and open them in the browser."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress

import click

from comoment.cli.options import DROP, FEATURES, Option, Reading, command
from comoment.cli.terminal import say
from comoment.errors import InputError


@command(
    click.Argument(["data"], required=False),
    FEATURES,
    DROP,
    Option("--port", "N", "Listen on this port. 0 takes any that is free.", type=int),
    Option("--no-browser", None, "Only print the address."),
)
def explore(
    data: str | None, port: int | None, no_browser: bool, reading: Reading, **columns: Sequence[str]
) -> None:
    """Handle each idea in a live explorer, on examples or on your own table."""
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    from comoment.explorers import read_table
    from comoment.explorers.launch import browser_at
    from comoment.explorers.server import Server

    reading |= {option: names for option, names in columns.items() if names}
    server = Server(None if data is None else read_table(data, **reading), port)
    say(f"The explorers are at {server.address}")
    say("Press Ctrl-C to stop.", "dim")
    browser = browser_at(server.ticket(), secret=data is not None)
    with suppress(KeyboardInterrupt), nullcontext() if no_browser else browser:
        server.run()
