"""Sending the user's browser to the server. Other users can read a browser's arguments."""

import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def browser_at(address: str, *, secret: bool) -> Iterator[None]:
    """A `secret` address goes by a private file, which a sandboxed browser may not open."""
    with tempfile.TemporaryDirectory(prefix="comoment-") as folder:
        if secret:
            page = Path(folder, "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', "utf-8")
            address = page.as_uri()
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        yield
