"""The env's P."""

import json
import tracemalloc

import pytest

import planners
from tests.gridworld_env.helpers import BUSY, LEFT, UP
from tests.worlds import make


def test_P_is_made_of_plain_python():
    P = make(**BUSY).P
    assert type(P) is type(P[0]) is dict
    assert type(P[0][0]) is list
    assert {tuple(map(type, entry)) for row in P.values() for entries in row.values() for entry in entries} == {
        (float, int, float, bool)
    }
    assert json.loads(json.dumps(P))["5"]["0"] == [[1.0, 5, 0.0, True]]
    assert make().P[12][UP] == [(1.0, 8, -1.0, False)]


def test_edits_to_P_reach_step_and_the_planners():
    env = make()
    env.P[12][LEFT] = [(1.0, 3, 500.0, True)]
    env.reset()
    assert env.step(LEFT)[:3] == (3, 500.0, True)
    assert planners.solve(env).values[12] == pytest.approx(500)
    env.P[12][LEFT] = [(0.5, 3, 500.0, True)]
    env.reset()
    with pytest.raises(ValueError, match=r"P\[12\]\[2\] add up to 0.5"):
        env.step(LEFT)


def test_a_huge_P_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="pass the env itself"):
        make(shape=(1300, 1300), slip=0.2).P  # noqa: B018


def test_P_is_refused_by_its_entries():
    env = make(layout=["C" + "." * 9] * 2500)  # a step off the cliff leads to any of 22,500 starts
    with pytest.raises(ValueError, match="25,000,000 lists and entries"):
        env.P  # noqa: B018


@pytest.mark.slow
@pytest.mark.parametrize("slip", [0, 0.2])
def test_P_takes_no_more_memory_than_stated(slip):
    env = make(shape=(200, 200), slip=slip)
    tracemalloc.start()
    size = sum(1 + len(row) for actions in env.P.values() for row in actions.values())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 160 * size
