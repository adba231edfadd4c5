"""Tabs take turns, and none can keep the others waiting."""

import threading
from concurrent.futures import ThreadPoolExecutor

from comoment.explorers.turns import Turns


def test_work_within_its_turn_runs_alone(monkeypatch):
    monkeypatch.setattr("comoment.explorers.turns._LONGEST_TURN_SECONDS", 60)
    turns, running = Turns(), threading.Lock()

    def alone(_):
        with turns.take():
            free = running.acquire(blocking=False)
            threading.Event().wait(0.001)
            running.release()
        return free

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(alone, range(40)))


def test_work_that_outlasts_its_turn_holds_up_no_other():
    turns, done = Turns(), []
    with turns.take():
        for tab in range(3):
            with turns.take():
                done.append(tab)
    assert done == [0, 1, 2]
