"""A linear congruential generator, and what gives it away, beside NumPy's PCG64."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Self

import numpy as np

from comoment.explorers.controls import Slider, Whole
from comoment.explorers.explorer import Explorer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import dots, square
from comoment.explorers.view import Reading, View
from comoment.plurals import counted
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Line, Mark, Points, Rects, Rule, Text, bars
from comoment.present.wording import listed, percent
from comoment.shapes import Vector
from comoment.teaching import LCG, MINSTD, RANDU

_SHOWN, _BINS, _ROWS, _TESTED = 80, 16, 15, 4
_EDGE_ON = (-124.8, 12.0)  # Looking along RANDU's planes, whose normal is (9, −6, 1).


@lru_cache(16)
def _cycle(generator: LCG) -> tuple[int, int, list[str]]:
    """The period, the tail, and which conditions for a full period fail."""
    failed = [name for name, holds in generator.full_period_conditions.items() if not holds]
    return generator.period, generator.tail, failed


class Pseudorandom(Explorer):
    title = "Pseudorandom numbers"
    summary = "Make random-looking numbers with one line of arithmetic, then catch them out."
    advice = (
        "The histogram is flat, but look at the pairs. "
        "Type your own a, c and m, then press RANDU and turn its cube."
    )
    cover = "lcg-pairs", ""
    tour = (
        ("a=5&c=3&m=16", "There are only m values, so the sequence must repeat. Here, after 16."),
        ("a=6&c=3&m=16", "A careless multiplier is far worse: this one sticks on one value."),
        (
            "a=65539&c=0&m=2^31&seed=12345",
            "RANDU's pairs look fine, but its triples lie on just 15 planes.",
        ),
        ("a=16807&c=0&m=2147483647&seed=42", "The same seed always gives the same test rows."),
    )

    a: Annotated[int, Whole("Multiplier a")] = 37
    c: Annotated[int, Whole("Increment c")] = 11
    m: Annotated[int, Whole("Modulus m", 2)] = 256
    seed: Annotated[int, Whole("Seed")] = 1
    draws: Annotated[int, Slider("Numbers drawn", 100, 2000, 50)] = 1000

    @button("Tiny")
    def tiny(self) -> Self:
        return replace(self, a=5, c=3, m=16)

    @button("RANDU")
    def randu(self) -> Self:
        return replace(self, a=RANDU.a, c=RANDU.c, m=RANDU.m, seed=12345)

    @button("MINSTD")
    def minstd(self) -> Self:
        return replace(self, a=MINSTD.a, c=MINSTD.c, m=MINSTD.m, seed=12345)

    def view(self) -> View:
        generator = LCG(self.a, self.c, self.m, self.seed)
        (period, tail, failed), first = _cycle(generator), generator.integers(3)
        ours = generator.uniform(self.draws)
        theirs = np.random.default_rng(self.seed).random(self.draws)
        remark = f"The sequence repeats after {counted(period, 'number')}"
        remark += (
            f". A full period of m needs what is missing here: {listed(failed)}."
            if failed
            else ", the most that m allows."
        )
        if (self.a, self.c, self.m) == (RANDU.a, RANDU.c, RANDU.m):
            remark = (
                "In RANDU, 9x − 6y + z is a whole number for every triple: they lie on 15 planes."
            )
        return View(
            [
                _tests(ours, "lcg", "Yours", "blue"),
                _tests(theirs, "pcg", "PCG64", "green"),
                {"sequence": _sequence(ours, period, tail), "split": _splits(generator)},
            ],
            [
                Reading("Period", period, "generator.period", _count),
                Reading("Share of m", period / self.m, "generator.period / generator.m", percent),
                Reading("Your mean", ours.mean(), "ours.mean()"),
                Reading("PCG64's mean", theirs.mean(), "theirs.mean()"),
                Reading(
                    f"Test rows, of {_ROWS}",
                    _test_rows(generator),
                    "test_rows",
                    lambda rows: str(rows)[1:-1],
                ),
            ],
            remark,
            [
                Formula("The rule", r"x \leftarrow (a x + c) \bmod m"),
                *(
                    Formula(
                        f"Number {at + 1}",
                        r"(? \times ? & + ?) \bmod ? & = ?",
                        self.a,
                        x,
                        self.c,
                        self.m,
                        then,
                    )
                    for at, (x, then) in enumerate(zip([self.seed, first[0]], first, strict=False))
                ),
            ],
            "from comoment.teaching import LCG\n\n"
            f"generator = LCG(a={self.a}, c={self.c}, m={self.m}, seed={self.seed})\n"
            f"ours = generator.uniform({self.draws})\n"
            f"theirs = np.random.default_rng({self.seed}).random({self.draws})\n"
            f'shuffled = np.argsort(generator.uniform({_ROWS}), kind="stable") + 1\n'
            f"test_rows = sorted(shuffled[:{_TESTED}].tolist())",
            "Numbers can be typed as powers, such as 2^31, up to 2^64. PCG64 is NumPy's generator.",
        )


def _count(value: int) -> str:
    return f"{value:,}" if value < 10**10 else f"{value:.3e}".replace("+", "")


def _tests(numbers: Vector, key: str, name: str, color: str) -> dict[str, Chart]:
    counts, edges = np.histogram(numbers, _BINS, (0, 1))
    flat = [
        bars(
            edges[:-1] + 0.5 / _BINS,
            counts,
            thickness=0.9 / _BINS,
            key="bins",
            color=color,
            labels=list(map(str, counts)),
        ),
        Rule(y=len(numbers) / _BINS, key="even", color="ink", width=1),
    ]

    def runs(length: int) -> list[Mark]:
        rows = np.unique(np.lib.stride_tricks.sliding_window_view(numbers, length), axis=0)
        return [
            dots(
                rows,
                key="runs",
                color=color,
                size=1.3 if len(rows) > 300 else 2.2 if len(rows) > 30 else 4,
            )
        ]

    names = ["this number", "the next", "the one after"]
    return {
        f"{key}-histogram": Chart(
            flat, Scale("x / m", (0, 1)), Scale("count"), title=f"{name}: histogram", aspect=1
        ),
        f"{key}-pairs": square(runs(2), names[:2], 0.5, 0.52, title=f"{name}: consecutive pairs"),
        f"{key}-triples": square(runs(3), names, 0.5, 0.5, title=f"{name}: triples", view=_EDGE_ON),
    }


def _sequence(numbers: Vector, period: int, tail: int) -> Chart:
    places = np.arange(1, _SHOWN + 1)
    starts = range(max(tail, 1) + period, _SHOWN, period) if period > 3 else ()
    marks: list[Mark] = [Rule(x=start - 0.5, color="red", name="it repeats") for start in starts]
    marks.append(Line(places, numbers[:_SHOWN], key="line", color="light", width=1))
    marks.append(Points(places, numbers[:_SHOWN], key="numbers", size=3))
    x, y = Scale("position", format="integer"), Scale("x / m", (-0.05, 1.05))
    return Chart(marks, x, y, title=f"Your first {_SHOWN} numbers", aspect=0.4)


def _test_rows(generator: LCG) -> list[int]:
    return sorted((np.argsort(generator.uniform(_ROWS), kind="stable")[:_TESTED] + 1).tolist())


def _splits(generator: LCG) -> Chart:
    runs = [generator, replace(generator), replace(generator, seed=generator.seed + 1)]
    down, across = np.indices((len(runs), _ROWS)).reshape(2, -1)
    tested = np.concatenate([np.isin(np.arange(1, _ROWS + 1), _test_rows(run)) for run in runs])
    cells = np.array([across + 0.56, down - 0.4, across + 1.44, down + 0.4])
    marks = [
        Rects(*cells[:, ~tested], key="training", name="training row", color="light", opacity=0.5),
        Rects(*cells[:, tested], key="test", name="test row", color="purple"),
        Text(across[tested] + 1, down[tested], "T", key="letters", color="white", bold=True),
    ]
    y = Scale(categories=["this seed", "this seed again", "the next seed"])
    return Chart(marks, Scale("row", format="integer"), y, title="A train/test split, three times")
