"""`comoment explore`: serve the explorers on this machine, and open them in the browser."""

from contextlib import nullcontext, suppress
from typing import Annotated

import typer

from comoment.cli.options import Reading, option, reads_table
from comoment.cli.terminal import say
from comoment.errors import InputError


@reads_table
def explore(
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="A table to explore, as for fit.")
    ] = None,
    port: Annotated[
        int | None, option("Listen on this port. 0 takes any that is free.", "N")
    ] = None,
    no_browser: Annotated[bool, option("Only print the address.", None, "--no-browser")] = False,
    *,
    reading: Reading,
) -> None:
    """Handle each idea in a live explorer, on examples or on your own table."""
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    from comoment.explorers import read_table
    from comoment.explorers.launch import browser_at
    from comoment.explorers.server import Server

    server = Server(None if data is None else read_table(data, **reading), port)
    say(f"The explorers are at {server.address}")
    say("Press Ctrl-C to stop.", "dim")
    browser = browser_at(server.address, secret=data is not None)
    with suppress(KeyboardInterrupt), nullcontext() if no_browser else browser:
        server.run()
