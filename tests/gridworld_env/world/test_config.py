"""What the arguments resolve to, and which are refused."""

import numpy as np
import pytest

import planners
from gridworld_env import Tile
from tests.worlds import make


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[({"slip": slip}, "slip must be") for slip in (1.5, -0.1, np.nan, "a", True, (0.5, 0.5, 0.5), (0.1, 0.1))],
        *[({"moves": moves}, "moves must be") for moves in (5, "UDX", "UU", [], None)],
        ({"step_reward": np.inf}, "step_reward must be"),
        ({"max_steps": 0}, "max_steps must be"),
        ({"observation": "pixels"}, "observation must be"),
        ({"preset": "clif"}, "the presets are .*cliff"),
        ({"shape": (0, 3)}, "rows must be"),
        ({"shape": (20_000, 20_000)}, "past the limit"),
        ({"shape": (3, 3), "layout": ["SG"]}, "only one of"),
        ({"shape": (3, 3), "walls": [(2, 0)]}, r"covers the start at \(2, 0\)"),
        ({"start": (1, 1)}, r"start \(1, 1\) is in a wall"),
        ({"goal": (4, 0)}, r"goal \(4, 0\) is off the map"),
        ({"start": (0.5, 1)}, "whole numbers"),
        ({"wind": [1, 2]}, "one for each column"),
        ({"costs": np.ones((2, 2)), "shape": (4, 4)}, "costs has shape"),
        ({"costs": np.full((4, 4), np.nan)}, r"costs\[0, 0\] is nan"),
        ({"tiles": {"AB": Tile()}}, "one printable character"),
        ({"layout": ["SA"], "tiles": {"A": Tile(teleport="a")}}, "marks 0 cells"),
        ({"layout": ["##"]}, "no floor"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


@pytest.mark.parametrize(
    ("dropped", "others"),
    [({"step_reward": -2}, {"costs": np.ones((4, 4))}), ({"goal_reward": 5}, {"tiles": {"G": {"exit_reward": 1}}})],
)
def test_a_reward_that_another_argument_replaces_is_refused(dropped, others):
    with pytest.raises(ValueError, match=f"leave out {next(iter(dropped))}="):
        make(**dropped, **others)
    assert make(preset="corners-4x4", **others).shape == (4, 4)


def test_a_presets_own_step_reward_gives_way_to_costs():
    assert make(preset="dyna-maze", costs=np.full((6, 9), 3)).P[0][1] == [(1.0, 9, -3.0, False)]


def test_a_pit_reward_is_refused_only_if_no_pit_pays_it():
    own = {"tiles": {"X": {"reward": -3, "terminal": True}}, "pit_reward": -7}
    assert make(layout=["XSH"], **own).P[1][3] == [(1.0, 2, -7.0, True)]
    with pytest.raises(ValueError, match="leave out pit_reward="):
        make(layout=["XS."], **own)


def test_a_long_corridor_with_costs_arrives():
    env = make(shape=(1, 550), costs=1 + (np.arange(550) == 7)[None])
    assert (env.gamma, planners.rollout(env, planners.solve(env)).terminated) == (1, True)


@pytest.mark.parametrize(
    ("row", "arguments", "gamma"),
    [
        ("", {}, 1),
        ("", {"gamma": 0.9}, 0.9),
        ("", {"goal": (0, 1)}, 1),
        ("X", {}, 0.99),
        ("C", {}, 0.99),
        ("$", {}, 0.99),
        ("", {"step_reward": 0}, 0.99),
        ("", {"bump_reward": 0}, 0.99),
        ("", {"tiles": {"G": Tile(reward=1)}}, 0.99),
        ("", {"costs": np.arange(22.0)[None]}, 0.99),
    ],
)
def test_the_default_gamma_of_a_large_map(tmp_path, row, arguments, gamma):
    (tmp_path / "a.txt").write_text(line := "S" + "." * 20 + row + "G")
    assert make(map_file=tmp_path / "a.txt", **arguments).gamma == gamma
    assert make(layout=[line], **arguments).gamma == gamma
    assert make(layout=[line[:-5] + line[-2:]]).gamma == 0.99
