"""Numbers and lists as a reader would write them."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta

_RULES = {
    "mle": "by Minka's estimate",
    "kaiser": "by Kaiser's rule",
    "elbow": "at the elbow",
    "parallel": "by parallel analysis",
}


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


def fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−") if math.isfinite(value) else number(value)


def alike(values: Iterable[float], digits: int = 4) -> Callable[[float], str]:
    """Writes numbers with the decimals that give the largest of `values` its `digits`."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    if not 1e-3 <= largest < 1e12:
        return lambda value: number(value, digits)
    return lambda value: fixed(value, max(digits - 1 - math.floor(math.log10(largest)), 0))


def percent(share: float, decimals: int = 1) -> str:
    return f"{share:z.{decimals}%}".replace("-", "−")


def correlation(value: float) -> str:
    return f"r\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{fixed(value, 3)}"


def listed(words: Sequence[str], most: int | None = None) -> str:
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def day(days: float) -> str:
    """The date that is so many days after the start of 1970."""
    return str(date(1970, 1, 1) + timedelta(days)) if abs(days) < 700_000 else number(days)


def how_chosen(wanted: object) -> str:
    """The count, share or rule that settled how many components to keep."""
    if isinstance(wanted, float):
        return f"the fewest that reach {100 * wanted:g}%"
    return _RULES.get(str(wanted), "as asked")


def shortened(text: str, most: int) -> str:
    """Cut from the middle, because long names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
