"""The explorers' script and style, each as one text, for the server and the widget alike."""

from functools import cache
from pathlib import Path

from comoment.present.browser import bundle, stylesheet

WEB = Path(__file__).with_name("web")


@cache
def script(entry: str) -> str:
    return bundle(WEB / f"{entry}.js")


def styles(*more: str) -> str:
    return stylesheet(
        *(WEB / f"{name}.css" for name in ("explorer", "controls", "panels", "narrow", *more))
    )
