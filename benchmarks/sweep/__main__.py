"""Time seeded random jobs against the fastest peer that gives the same answer.

A peer climbs its ladder of settings until it agrees with us. If it never does, its last rung's time
is a lower bound on what it would need, and counts only when no peer agrees.
"""

import argparse
import math
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from benchmarks.sweep import commands, estimators, functions, methods  # noqa: F401
from benchmarks.sweep.cases import draw_case
from benchmarks.sweep.job import KINDS, Job
from comoment import InputError

_PAUSE_SECONDS = 0.08
_LONGEST_RUNG_SECONDS = 2.0


class Entry(NamedTuple):
    peer: str
    rung: int
    seconds: float
    agrees: bool


class Outcome(NamedTuple):
    group: str
    line: str
    ratios: dict[str, float]


def draw(seed: int) -> tuple[str, str, Job, float]:
    """A job's group and description, the job, and the error that counts as equal accuracy."""
    kind = KINDS[seed % len(KINDS)]
    case = draw_case(seed, kind.needs)
    job = kind.job(case)
    return kind.group, f"{kind.name} {case.description}", job, job.tolerance or case.tolerance


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def best_time(call: Callable[[], Any], first: float, to_beat: float = math.inf) -> float:
    """The least of a few warm calls. A slow call, or a hopeless one, is not repeated much."""
    time.sleep(_PAUSE_SECONDS if first < 1 else 0)
    # The first answer is still held, so the next call, like the first, may touch fresh memory.
    times = [timed(call)[0] for _ in range(2 if first < 1 else 1)]
    while sum(times) < 0.2 and len(times) < 10 and min(times) < 3 * to_beat:
        times.append(timed(call)[0])
    return min(first, *times)


def climb(job: Job, peer: str, ours: Any, tolerance: float, to_beat: float) -> Entry | None:
    """None for a peer that cannot take this input."""
    for rung in range(len(job.peers[peer])):
        try:
            seconds, answer = timed(call := job.peers[peer][rung]())
        except Exception:
            return None
        agrees = job.error(answer, ours) <= tolerance
        if agrees or seconds > _LONGEST_RUNG_SECONDS + 10 * (peer == "skglm"):  # It compiles.
            break
    slow = seconds > _LONGEST_RUNG_SECONDS and peer != "skglm"
    return Entry(peer, rung, seconds if slow else best_time(call, seconds, to_beat), agrees)


def fastest(entries: Iterable[Entry]) -> Entry | None:
    return min(entries, key=lambda entry: (not entry.agrees, entry.seconds), default=None)


def in_fresh_process(seed: int, peer: str, rung: int) -> float:
    """The time to import, set up and call once. Drawing the table is left out."""
    script = f"from {__package__}.__main__ import once; once({seed}, {peer!r}, {rung})"
    return float(subprocess.check_output([sys.executable, "-Wignore", "-c", script]))


def once(seed: int, peer: str, rung: int) -> None:
    job = draw(seed)[2]
    print(timed(lambda: (job.peers[peer][rung] if peer else job.ours)()())[0])


def measure(seed: int, fresh: bool) -> Outcome:
    group, name, job, tolerance = draw(seed)
    try:
        first, answer = timed(call := job.ours())
    except InputError as error:  # A density, say, where the drawn table has none.
        return Outcome(group, f"seed {seed}: {name}: refused: {error}", {})
    ours, entries = best_time(call, first), []
    for peer in job.peers:
        to_beat = min((entry.seconds for entry in entries if entry.agrees), default=math.inf)
        entries += filter(None, [climb(job, peer, answer, tolerance, to_beat)])
    best = fastest(entries)
    if best is None:
        return Outcome(group, f"seed {seed}: {name}: no peer takes this", {})
    ratios = {"the fastest peer": best.seconds / ours}
    if sk := fastest(entry for entry in entries if entry.peer.split()[0] == "sk"):
        ratios["scikit-learn"] = sk.seconds / ours
        plain = next(iter(job.peers.values()))[0]
        if job.defaults or (entries[0].rung and group != "methods"):
            calls = [contender() for contender in job.defaults or (job.ours, plain)]
            our_time, their_time = (best_time(call, math.inf) for call in calls)
        else:
            our_time, their_time = ours, entries[0].seconds
        ratios["scikit-learn's defaults"] = their_time / our_time
        if fresh and group != "commands":
            theirs = in_fresh_process(seed, sk.peer, sk.rung)
            ratios["scikit-learn, in a fresh process"] = theirs / in_fresh_process(seed, "", 0)
    figures = " ".join(f"{ratio:6.2f}" for ratio in ratios.values())
    against = best.peer + ("" if best.agrees else ", less accurate")
    line = f"{figures:<28}{ours * 1e3:9.2f} ms  seed {seed}: {name} ({against})"
    return Outcome(group, line, ratios)


def report(outcomes: list[Outcome]) -> None:
    for against in dict.fromkeys(name for outcome in outcomes for name in outcome.ratios):
        counted = [outcome for outcome in outcomes if against in outcome.ratios]
        print(f"\nAgainst {against}:")
        for group in ["", *dict.fromkeys(outcome.group for outcome in counted)]:
            ratios = [one.ratios[against] for one in counted if group in ("", one.group)]
            slower = f"slower in {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
            print(f"  {group or 'all':<11}{statistics.geometric_mean(ratios):6.2f}×, {slower}")
        for outcome in sorted(counted, key=lambda one: one.ratios[against])[:5]:
            print(f"  {outcome.line}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first job's seed")
    parser.add_argument("--jobs", type=int, default=4 * len(KINDS))
    parser.add_argument("--only", default="", help="run only kinds or groups that hold this text")
    parser.add_argument("--fresh", action="store_true", help="also time each in a new process")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("Ratios to the fastest peer, scikit-learn, its defaults, and it in a fresh process.")
    outcomes = []
    for seed in range(options.seed, options.seed + options.jobs):
        kind = KINDS[seed % len(KINDS)]
        if options.only in f"{kind.group} {kind.name}":
            outcomes.append(measure(seed, options.fresh))
            print(outcomes[-1].line, flush=True)
    report(outcomes)


if __name__ == "__main__":
    main()
