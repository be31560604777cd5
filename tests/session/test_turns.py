"""A mouse that waits for nobody, on a clock that only the test moves. Times are in milliseconds."""

from types import SimpleNamespace

import numpy as np
import pytest

from kerf.session import _turns

PAINT, PAUSE = 2.0, 1.2  # for a move by itself; and the least that an idle window sleeps


def lags(monkeypatch, period, solve, first_solve):
    """From each move until its cut is painted."""
    now, turns, unsolved, found = 0.0, _turns.Turns(), [], []
    monkeypatch.setattr(_turns, "time", SimpleNamespace(perf_counter=lambda: now / 1000))
    for due in period * np.arange(200):
        now = now + 0.3 if now >= due else max(due, now + PAUSE)
        turns.note_move()
        unsolved.append(due)
        now += PAINT + (0 if turns.is_behind else solve if found else first_solve)
        turns.note_paint()
        if not turns.is_behind:
            found, unsolved = found + [now - one for one in unsolved], []
    return np.array(found)


def test_a_solver_that_keeps_up_cuts_every_move_at_once(monkeypatch):
    assert lags(monkeypatch, 8, 3, 3)[1:] == pytest.approx(PAINT + 3)


@pytest.mark.parametrize(("period", "solve"), [(8, 6), (8, 7), (5, 5)])
def test_the_lag_does_not_grow_when_moves_come_faster_than_they_are_cut(monkeypatch, period, solve):
    found = lags(monkeypatch, period, solve, 30)
    assert len(found) > 195
    assert found[-50:].max() < found[30:80].max() + 1 < found[0]
    assert np.median(found) < 2 * (PAINT + solve)
