"""Numbers and lists as a reader would write them."""

import math
from collections.abc import Sequence


def number(value: float | None, digits: int = 4) -> str:
    """To `digits` significant figures, except that whole units are never rounded away."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        text = str(value).replace("inf", "∞")
    elif 10 ** (digits - 1) <= abs(value) < 1e12:
        text = f"{value:,.0f}"
    else:
        text = f"{value + 0.0:,.{digits}g}".replace("e+", "e").replace("e-0", "e-")
    return text.replace("-", "−")


def percent(share: float, decimals: int = 1) -> str:
    return f"{share:z.{decimals}%}".replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
