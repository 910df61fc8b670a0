import math

import numpy as np
import pytest

import planners
from gridworld_env import Tile
from tests.worlds import distribution, make

UP, DOWN, LEFT, RIGHT, UP_LEFT, UP_RIGHT, DOWN_LEFT, DOWN_RIGHT = range(8)


def outcome(state, action, **arguments):
    [(probability, *result)] = make(**arguments).P[state][action]
    assert probability == 1
    return tuple(result)


def test_a_move_pays_exactly_one_reward():
    world = {
        "layout": ["#X#", "CSG", "#.#"],
        "step_reward": -2,
        "goal_reward": 7,
        "pit_reward": -9,
        "bump_reward": -5,
    }
    assert [outcome(4, action, **world) for action in range(4)] == [
        (1, -9, True),
        (7, -2, False),
        (4, -9, False),
        (5, 7, True),
    ]
    assert outcome(7, LEFT, **world) == outcome(7, DOWN, **world) == (7, -5, False)


def test_slip_goes_to_the_movers_left_right_and_back():
    row = make(layout=["...", ".S.", "..."], slip=(0.1, 0.2, 0.3)).P[4][RIGHT]
    assert {successor: chance for chance, successor, *_ in row} == pytest.approx({5: 0.4, 1: 0.1, 7: 0.2, 3: 0.3})


def test_staying_never_slips():
    assert outcome(12, 1, moves=["U", "STAY"], slip=0.5) == (12, -1, False)


def test_diagonals():
    assert outcome(12, UP_RIGHT, moves=8) == (9, -math.sqrt(2), False)
    assert outcome(0, DOWN_RIGHT, layout=["S#", ".G"], moves=8) == (0, -1, False)
    assert outcome(0, DOWN_RIGHT, layout=["S#", ".G"], moves=8, corner_cutting=True) == (3, 100, True)
    assert outcome(12, UP_LEFT, moves=8) == (12, -1, False)


def test_a_diagonal_cannot_squeeze_between_walls():
    assert planners.solve(make(layout=["S#", "#G"], moves=8), 1).values[0] == -np.inf


def test_wind_adds_to_the_move_and_stops_at_walls():
    world = {"layout": ["..", "#.", "..", "S."], "wind": [2, -1]}
    assert outcome(6, DOWN, **world)[0] == 4
    assert outcome(4, LEFT, **world)[0] == 4
    assert outcome(6, RIGHT, **world)[0] == 3
    assert outcome(1, UP, **world)[0] == 1
    assert outcome(1, DOWN, **world)[0] == 5


def test_exit_cells_lead_to_one_extra_absorbing_state():
    env = make(layout=["S+"], tiles={"+": Tile(exit_reward=4)}, slip=0.3)
    assert env.nS == 3
    assert env.P[1][LEFT] == [(1.0, 2, 4.0, True)]
    assert env.P[2][UP] == [(1.0, 2, 0.0, True)]


def test_teleports():
    assert outcome(0, RIGHT, layout=["SA#a"], tiles={"A": Tile(teleport="a")}) == (3, -1, False)
    assert outcome(0, RIGHT, layout=["SA#G"], tiles={"A": Tile(teleport=np.array([0, 3]), reward=2)}) == (3, 2, True)


def test_a_cliff_sends_the_agent_to_any_start():
    assert distribution(make(layout=["S.CS"]).P[1][RIGHT]) == {(0, -100, False): 0.5, (3, -100, False): 0.5}


def test_own_step_cost_and_cost_arrays():
    assert (
        outcome(0, DOWN_RIGHT, layout=["S.", ".M"], moves=8, diagonal_cost=2, tiles={"M": Tile(step_reward=-3)})[1]
        == -6
    )
    env = make(layout=["S.G", "..."], costs=[[1, 9, 1], [2, 3, 1]], goal_reward=None)
    assert planners.solve(env, 1).values[0] == pytest.approx(-7)


def test_own_slip():
    P = make(layout=["...", "SI.", "..."], tiles={"I": Tile(slip=1.0)}).P
    assert (len(P[3][RIGHT]), distribution(P[4][RIGHT])) == (1, {(1, -1, False): 0.5, (7, -1, False): 0.5})


def test_one_way():
    world = {"layout": ["S>."], "tiles": {">": Tile(one_way="R")}}
    assert [outcome(*move, **world)[0] for move in [(0, RIGHT), (1, RIGHT), (1, LEFT), (2, LEFT)]] == [
        1,
        2,
        1,
        2,
    ]


def test_a_band_of_the_table_is_that_part_of_the_whole():
    env = make(preset="aima-4x3", wind=[0, 1, 0, 2])
    bands = [env.transition_arrays(range(*ends)) for ends in [(0, 5), (5, 5), (5, 12), (12, 13)]]
    for whole, *pieces in zip(env.transition_arrays(range(13)), *bands, strict=True):
        np.testing.assert_array_equal(whole, np.concatenate(pieces))
