"""Routes on real maps."""

import heapq
from itertools import product

import numpy as np
import pytest
from PIL import Image

import planners
from gridworld_env import Metres, load_plan, scatter
from tests.worlds import make


@pytest.mark.parametrize(("moves", "seed"), list(product([4, 8], range(4))))
def test_a_route_has_the_fewest_turns_of_all_shortest_ones(moves, seed):
    env = make(layout=scatter((14, 19), walls=0.15, seed=seed), objective="route", moves=moves)
    route, P = env.route(planners.solve(env)), make(layout=env.desc, objective="route", moves=moves).P
    queue, seen = [(0, 0, env.s, -1)], set()
    while (best := heapq.heappop(queue))[2] != 18:  # Dijkstra's search, by length and then by straight runs
        if best[2:] not in seen:
            seen.add(best[2:])
            for action, ((_, successor, reward, _),) in P[best[2]].items():
                heapq.heappush(
                    queue, (round(best[0] - round(reward, 6), 6), best[1] + (action != best[3]), successor, action)
                )
    corners = env.waypoints(route)
    assert (np.hypot(*np.diff(corners, axis=0).T).sum(), len(corners) - 1) == (
        pytest.approx(best[0], abs=1e-4),
        best[1],
    )


def test_a_policy_that_needs_a_slip_has_the_route_that_it_slips_along():
    env = make(layout=["SG"], slip=0.2)
    assert env.route([0, 0]) == [0, 1]
    with pytest.raises(ValueError, match="leads to no goal, though one can be reached"):
        env.route([2, 2])
    assert (env.route([3, 3], start=(0, 1)), env.waypoints([0, 0]).tolist()) == ([1], [[0, 0]])


@pytest.mark.slow
def test_the_depot(gridworld, maps, tmp_path):
    robot = "--moves 8 --slip 0.1 --radius 0.3 --clearance 0.5"
    command = f"solve {maps}/ros/depot.yaml --metres --start 2,13 --goal 28,2 {robot}"
    result = gridworld(command + " --path route.csv --plot route.png --out plan.npz --json")
    corners, plan = np.loadtxt("route.csv", delimiter=",", skiprows=1), load_plan("plan.npz")
    assert (corners.tolist(), result["unit"], result["success_probability"]) == (result["path"], "m", pytest.approx(1))
    assert corners[[0, -1]] == pytest.approx(np.array([[2, 13], [28, 2]]), abs=0.05)
    rows, cols = np.nonzero(np.array(Image.open(maps / "ros/depot.pgm")) == 0)
    walls, along = np.c_[cols + 0.5, 306.5 - rows] * 0.05, np.linspace(corners[:-1], corners[1:], 20).reshape(-1, 1, 2)
    assert np.linalg.norm((abs(along - walls) - 0.025).clip(min=0), axis=-1).min() >= 0.3
    assert plan.moves[plan.action_at(Metres(2, 13))] == "DR"

    masked = gridworld(
        command.replace("28,2", "29,8")
        + f" --json --keepout {maps}/ros/depot_keepout.yaml --speed {maps}/ros/depot_speed.yaml --cell-size 0.1"
    )
    assert masked["states"] == 154 * 302
    assert masked["reached_goal"]


def test_a_route_makes_no_detour_for_a_coin_unless_it_is_told_to():
    lengths = [
        len(planners.rollout(env, planners.solve(env)).actions)
        for env in (make(layout=["$.S...G"], objective="route", **coin) for coin in ({}, {"coin_reward": 10}))
    ]
    assert lengths == [4, 8]
