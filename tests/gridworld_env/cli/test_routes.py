"""What the command says and writes of a route."""

import json

import numpy as np
import pytest

import planners
from gridworld_env import scatter
from gridworld_env.cli import main
from tests.worlds import make


def test_the_route_objective_and_what_overrides_it():
    def rewards(**arguments):
        env = make(layout=["XSG"], objective="route", **arguments)
        return env.gamma, env.P[1][2][0][2], env.P[1][3][0][2]

    assert rewards() == (1, -1e6, -1)
    assert rewards(step_reward=-2) == rewards(costs=[[2, 2, 2]]) == (1, -2e6, -2)
    assert rewards(gamma=0.5, pit_reward=-7, goal_reward=3) == (0.5, -7, 3)
    for preset in ("frozen-lake-4x4", "book-grid"):
        env = make(preset=preset, objective="route", slip=0)
        episode = planners.rollout(env, planners.solve(env))
        assert (env.gamma, episode.total_reward, env.step(0)[1]) == (1, -6, 0)


def test_the_command_reports_the_policy_and_not_one_rollout(gridworld):
    field = "\n".join(scatter((60, 60), walls=0.1, pits=0.12, seed=0))
    route = gridworld("solve map.txt --slip 0.1 --json", field)
    greedy = gridworld("solve map.txt --slip 0.1 --json --objective reward")
    assert (route["objective"], route["gamma"], greedy["objective"], greedy["gamma"]) == ("route", 1, "reward", 0.99)
    env = make(layout=field, slip=0.1)
    episodes = [
        planners.rollout(env, policy, seed=seed) for policy in [planners.solve(env).policy] for seed in range(400)
    ]
    assert np.mean([each.states[-1] == 59 for each in episodes]) == pytest.approx(
        greedy["success_probability"], abs=0.07
    )
    assert np.mean([len(each.actions) for each in episodes]) == pytest.approx(greedy["expected_steps"], rel=0.1)
    safest = planners.solve(make(layout=field, slip=0.1, step_reward=0, goal_reward=1, pit_reward=0), 1).start_value
    assert greedy["success_probability"] < route["success_probability"] == pytest.approx(safest, abs=1e-3)
    assert "planning a route" in gridworld("solve map.txt").splitlines()[0]
    for given in ("--gamma 1", "--step-reward -2"):
        assert "route" not in gridworld(f"solve map.txt {given}").splitlines()[0]


def test_strict(gridworld, tmp_path):
    result = gridworld("solve map.txt --json --strict --path a.json", "S#G", status=1)
    assert (result["success_probability"], result["expected_steps"], result["path"]) == (0, None, None)
    assert (tmp_path / "a.json").read_text() == "[]"
    gridworld("solve map.txt")
    gridworld("solve map.txt --strict --max-steps 1", "S..G")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arena", "Berlin_0_256", "maze512-1-0", "random512-10-0"])
def test_the_commands_length_is_moving_ais(gridworld, maps, name):
    scenarios = [line.split()[4:] for line in (maps / f"movingai/{name}.map.scen").read_text().splitlines()[1:] if line]
    for x, y, goal_x, goal_y, length in scenarios[-1 :: -len(scenarios) // 3]:
        result = gridworld(
            f"solve {maps}/movingai/{name}.map --start {y},{x} --goal {goal_y},{goal_x} --moves 8 --json"
        )
        walked = np.hypot(*np.diff(result["path"], axis=0).T).sum()
        assert (result["length"], result["unit"]) == (pytest.approx(float(length), rel=1e-5), "cells")
        assert walked == pytest.approx(result["length"])


def test_the_heading_says_what_is_avoided(gridworld):
    assert "route (shortest)" in gridworld("solve map.txt --objective route", "S.G")
    assert "route (least risk of a pit or cliff, then shortest)" in gridworld("solve map.txt --objective route", "XSG")


def test_no_route_is_not_played(gridworld):
    result = gridworld("solve map.txt --json --gif a.gif --plot a.png", "S" + "." * 30 + "X#G")
    assert (result["steps"], result["path"], result["route_length"]) == (0, None, None)
    assert "There is no route from (0, 0): every goal is walled off" in gridworld("solve map.txt")


def test_the_routes_length_beside_the_rollouts(gridworld):
    result = gridworld("solve map.txt --slip 0.3 --json", "\n".join(["." * 31, "S" + "." * 29 + "G", "." * 31]))
    assert result["length"] > result["route_length"] == 30
    assert "Route: 30 cells long, with 2 waypoints, from (1, 0)" in gridworld("solve map.txt --slip 0.3")


def test_a_path_says_which_start_it_is_from(capsys, tmp_path):
    main(["solve", "--start", "3,0", "--start", "3,3", "--path", str(tmp_path / "a.json")])
    first = tuple(json.loads((tmp_path / "a.json").read_text())[0])
    assert f"has the route from {first}" in capsys.readouterr().err


def test_wind_is_refused_before_anything_is_written(gridworld, tmp_path):
    assert "cannot be smoothed" in gridworld("solve --preset windy --smooth --out plan.npz", status=2)
    assert not list(tmp_path.iterdir())
