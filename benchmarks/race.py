"""Time our answer and the peers' in one run, and compare only answers of equal accuracy."""

import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# OpenBLAS and OpenMP threads spin for about this long after their work, slowing whoever is next.
_PAUSE_SECONDS = 0.15
_SHORTEST_SAMPLE_SECONDS = 0.02
# A peer this many times slower than the best one cannot become the best, so it is timed once.
_OUT_OF_THE_RUNNING = 3


@dataclass(frozen=True)
class Race:
    """One job. `error` scores any contender's answer, and `tolerance` is equal accuracy."""

    name: str
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]
    error: Callable[[Any], float]
    tolerance: float
    floor: float
    goal: float


@dataclass
class Timing:
    name: str
    call: Callable[[], Any]
    first_call: float
    error: float
    samples: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def least(self) -> float:
        return min(self.first_call, *self.samples)

    def __str__(self) -> str:
        spread = (max(self.samples) - min(self.samples)) / 2 / self.median
        runs = f"±{spread:.0%}" if len(self.samples) > 1 else "once"
        return (
            f"{self.name:<34}{_duration(self.median):>10} {runs:<6}"
            f" first call {_duration(self.first_call):>9}   error {self.error:.0e}"
        )


def run(race: Race, repeats: int) -> bool:
    """Print the race's timings and ratio. True if our answer is accurate and reaches the floor."""
    ours = _warm_up("comoment", race.ours, race)
    peers = [_warm_up(name, call, race) for name, call in race.peers.items()]
    # When no peer is accurate enough, the fastest inaccurate one still has to be beaten.
    rivals = [peer for peer in peers if peer.error <= race.tolerance] or peers
    for _ in range(repeats):
        best = min((peer.median for peer in rivals if peer.samples), default=float("inf"))
        for timing in [ours, *peers]:
            if timing is ours or not timing.samples or timing.least < _OUT_OF_THE_RUNNING * best:
                timing.samples.append(_sample(timing))
    rival = min(rivals, key=lambda peer: peer.median)
    ratio = rival.median / ours.median
    accurate = ours.error <= race.tolerance
    verdict = "goal met" if ratio >= race.goal else "floor met"
    verdict = "INACCURATE" if not accurate else "BELOW FLOOR" if ratio < race.floor else verdict
    print(f"{race.name}: {ratio:.2f}× {rival.name}", end="")
    print(f" (floor {race.floor:g}, goal {race.goal:g}: {verdict})")
    for timing in [ours, *peers]:
        print(f"    {timing}", flush=True)
    return accurate and ratio >= race.floor


def _warm_up(name: str, call: Callable[[], Any], race: Race) -> Timing:
    time.sleep(_PAUSE_SECONDS)
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - start
    return Timing(name, call, seconds, race.error(answer), [])


def _sample(timing: Timing) -> float:
    time.sleep(_PAUSE_SECONDS)
    with warnings.catch_warnings(action="ignore"):
        calls, start = 0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < _SHORTEST_SAMPLE_SECONDS or not calls:
            timing.call()
            calls += 1
    return seconds / calls


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"
