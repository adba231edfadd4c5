"""The secretary problem: when to stop looking, and start choosing."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Self

import numpy as np

from comoment.explorers.controls import Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import handle
from comoment.explorers.view import Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Line, Mark, Points, Rects, Rule, Text, bars
from comoment.shapes import Indices, Vector
from comoment.teaching import hire, secretary, simulate_secretary

_simulated = lru_cache(16)(simulate_secretary)


class Secretary(Explorer):
    title = "Secretary problem"
    summary = "Hire the best of N, when each must be taken or lost on the spot."
    advice = (
        "Candidates come one at a time, and there is no going back. "
        "Pass or Hire, and try for the very best. Then compare yourself with the rule."
    )
    cover = "chance", ""
    tour = (
        ("cutoff=1&playing=1", "Look at too few, and you settle for the first decent one."),
        ("cutoff=17&playing=1", "Look at too many, and the best has probably gone by."),
        ("cutoff=7", "Reject 7 of 20, and you hire the very best 38.4% of the time."),
        ("cutoff=3", "For a good hire on average, and not the best or bust, stop sooner."),
        ("candidates=100", "With 100 the chance is still 37%. It tends to 1/e, at n = N/e."),
    )

    candidates: Annotated[int, Slider("Candidates, N", 3, 100, clears=("seen", "hired"))] = 20
    cutoff: Annotated[int, Slider("Rejected, n", 0, lambda s: s.candidates - 1)] = 7
    trials: Annotated[int, Slider("Simulated games", 10, 20_000, log=True)] = 5000
    game: Annotated[int, Slider("", 0, 10**9)] = 0
    seen: Annotated[int, Slider("", 1, lambda s: s.candidates)] = 1
    hired: Annotated[bool, Toggle()] = False

    @button("Pass", when=lambda s: not s.hired)
    def reject(self) -> Self:
        return replace(self, seen=self.seen + 1, hired=self.seen + 1 >= self.candidates)

    @button("Hire", when=lambda s: not s.hired)
    def accept(self) -> Self:
        return replace(self, hired=True)

    @button("Follow the rule", plays=True, when=lambda s: not s.hired)
    def follow(self) -> Self:
        return replace(self, playing=True)

    @property
    def frame_seconds(self) -> float:
        return min(0.25, 4 / self.candidates)

    def next_frame(self) -> Self:
        """The rule takes over from wherever the game stands."""
        done = self.hired or hire(self.ranks, max(self.cutoff, self.seen - 1)) < self.seen
        return replace(self, seen=self.seen + (not done), hired=done, playing=not done)

    @property
    def scores(self) -> Vector:
        """On a scale that changes with each game, so that a score alone tells nothing."""
        rng = np.random.default_rng(self.game)
        return rng.uniform(20, 200) * rng.gamma(rng.uniform(2, 6), size=self.candidates)

    @property
    def ranks(self) -> Indices:
        return np.argsort(np.argsort(-self.scores)) + 1

    @button("New game")
    def deal(self) -> Self:
        return replace(self, game=self.game + 1, seen=1, hired=False, playing=False)

    def after(self, name: str) -> Self:
        best = secretary(self.candidates).best_cutoff
        return replace(self, cutoff=best) if name == "candidates" else self

    def dragged(self, at: Pointer) -> Self:
        return replace(self, cutoff=round(at.x))

    clicked = dragged

    def view(self) -> View:
        N, n = self.candidates, self.cutoff
        exact, simulated = secretary(N), _simulated(N, self.trials)
        scores, ranks = self.scores, self.ranks
        chosen, chance, rank = hire(ranks, n), exact.probability, exact.expected_rank
        if self.hired:
            remark = (
                f"You hired candidate {self.seen}, who ranks {ranks[self.seen - 1]} of {N}. "
                f"The rule with n = {n} hires candidate {chosen + 1}, who ranks {ranks[chosen]}."
            )
        else:
            place = int((scores[: self.seen] >= scores[self.seen - 1]).sum())
            standing = "is the best" if place == 1 else f"ranks {place} of those seen"
            remark = f"Candidate {self.seen} of {N} {standing} so far. Pass, or hire?"
        tail = r"\sum_{i = n}^{N - 1} \frac{1}{i} & = \frac{?}{?} \times ? = ?"
        return View(
            [
                {"game": self._board(scores, chosen)},
                {
                    "chance": _curve(chance, simulated.probability, n, "Chance of hiring the best"),
                    "rank": _curve(rank, simulated.expected_rank, n, "Expected rank of the hire"),
                },
            ],
            [
                Reading(
                    "Chance of the best", chance[n], f"exact.probability[{n}]", "{:.3f}".format
                ),
                Reading(
                    "Simulated",
                    simulated.probability[n],
                    f"simulated.probability[{n}]",
                    "{:.3f}".format,
                ),
                Reading("Expected rank", rank[n], f"exact.expected_rank[{n}]"),
                Reading("Best n: chance", exact.best_cutoff, "exact.best_cutoff"),
                Reading("Best n: rank", exact.best_rank_cutoff, "exact.best_rank_cutoff"),
            ],
            remark,
            [
                Formula(
                    "Chance of the best",
                    rf"P = \frac{{n}}{{N}} {tail}",
                    n,
                    N,
                    chance[n] * N / n,
                    chance[n],
                )
                if n
                else Formula("Chance of the best", r"P = \frac{1}{N} = ?", chance[0]),
                Formula(
                    "Expected rank",
                    r"\frac{N + 1}{2} \left(\frac{1}{n + 1} + \frac{n}{N}\right)"
                    r" & = \frac{?}{2} \left(\frac{1}{?} + \frac{?}{?}\right) = ?",
                    *(N + 1, n + 1, n, N, rank[n]),
                ),
            ],
            "from comoment.teaching import secretary, simulate_secretary\n\n"
            f"exact = secretary({N})\n"
            f"simulated = simulate_secretary({N}, n_trials={self.trials}, seed=0)",
            "The rule: reject the first n, and hire the first to beat them all, or the last.",
        )

    def _board(self, scores: Vector, chosen: int) -> Chart:
        N, mine = self.candidates, self.seen - 1
        places, shown = np.arange(1, N + 1), N if self.hired else self.seen
        top = 1.3 * scores[:shown].max()
        colors = np.where(places == self.seen, "orange", "#8fb0d9")[:shown].tolist()
        labels = [f"candidate {at + 1}\nscore: {scores[at]:.0f}" for at in range(shown)]
        marks: list[Mark] = [
            Rects(
                0.5,
                0,
                self.cutoff + 0.5,
                top,
                key="look",
                name="the rule only looks",
                color="grey",
                opacity=0.1,
            ),
            bars(places[:shown], scores[:shown], key="scores", color=colors, labels=labels),
            Text(places[shown:], 0, "?", key="unseen", anchor="above", color="grey", room=1),
        ]
        roles = [(mine, "you"), (chosen, "rule"), (int(scores.argmax()), "best")]
        named: dict[int, list[str]] = {}
        for at, role in roles if self.hired else [(mine, "now")]:
            named.setdefault(at, []).append(role)
        spots, texts = list(named), [", ".join(names) for names in named.values()]
        marks.append(
            Text(places[spots], scores[spots], texts, key="roles", anchor="above", bold=True)
        )
        x, y = Scale("candidate", (0.4, N + 0.6), format="integer"), Scale("score", (0, top))
        return Chart(marks, x, y, title="Play it by hand", aspect=0.2)


def _curve(exact: Vector, simulated: Vector, n: int, title: str) -> Chart:
    cutoffs = np.arange(len(exact))
    marks = [
        Rule(x=n, key="rule", color="orange"),
        Line(cutoffs, exact, key="exact", name="exact"),
        Points(
            cutoffs,
            simulated,
            key="simulated",
            name="simulated",
            color="ink",
            hollow=True,
            size=2.5,
        ),
        handle([n, exact[n]], "cutoff"),
    ]
    x, y = Scale("candidates rejected first, n", format="integer"), Scale(domain=(0, None))
    return Chart(marks, x, y, title=title, aspect=0.55, clickable=True)
