"""A route starts where it was asked to, ends at a goal and keeps its distance. Otherwise it says why there is none."""

import math
import os
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

import planners
from gridworld_env import Tile
from tests.gridworld_env.helpers import along, distance, route_of
from tests.worlds import make

SEEDS = range(int(os.environ.get("ROUTE_MAPS", "60")))


def length_of(waypoints):
    return np.hypot(*np.diff(waypoints, axis=0).T).sum()


def random_task(rng):
    shape = rng.integers(16, 30, 2)
    kind = rng.choice(list(".#X"), shape, p=[0.97, 0.02, 0.01])
    costs = rng.choice([np.ones(shape), rng.integers(0, 4, shape), ndimage.gaussian_filter(rng.random(shape), 2)])
    return {
        "layout": kind,
        "walls": rng.random(shape) < 0.005,
        "speed": np.where(rng.random(shape) < 0.1, 0.5, 1.0),
        "costs": np.where(rng.random(shape) < 0.005, np.inf, costs),
        "radius": rng.choice([0, 0.6, 1.3, 1.5]),
        "clearance": rng.choice([0, 2.5]),
        "cell_size": rng.choice([1, 1, 2]),
        "unknown": "wall",
    }


def oracle_costs(task):
    """Of entering each coarse cell, with inf where no route may go. Also the walls, and the obstacles."""
    size, shape = task["cell_size"], task["layout"].shape

    def worst(array):
        padded = np.pad(array, [(0, -side % size) for side in shape])
        return padded.reshape(len(padded) // size, size, -1, size).max(axis=(1, 3))

    is_wall = worst((task["layout"] == "#") | task["walls"] | np.isinf(task["costs"]))
    is_obstacle = is_wall | worst(task["layout"] == "X")
    # Each cell is 2 x 2 squares of a lattice, which holds every point of an obstacle that can be the nearest.
    lattice = np.zeros(2 * np.array(is_wall.shape) + 1, bool)
    lattice[1::2, 1::2] = is_obstacle
    lattice = ndimage.binary_dilation(lattice, np.ones((3, 3)))
    room = ndimage.distance_transform_edt(~lattice)[1::2, 1::2] / 2 * size
    centres = (np.moveaxis(np.indices(is_wall.shape), 0, -1) + 0.5) * size
    room = np.minimum(room, np.minimum(centres, shape - centres).min(axis=-1))

    costs = worst(np.nan_to_num(task["costs"], posinf=0)) * worst(1 / task["speed"])
    if task["clearance"]:
        costs = costs * (1 + 4 * (1 - (room - task["radius"]) / task["clearance"]).clip(0, 1))
    if task["radius"] or task["clearance"]:
        is_wall = is_wall | ((room < task["radius"]) & ~is_obstacle)
    return np.where(is_wall | is_obstacle, np.inf, costs), is_wall, is_obstacle


def least_cost(costs, bars_a_diagonal, start, goal):
    number = np.arange(costs.size).reshape(costs.shape)
    edges = []
    for (row, col), down, right in product(np.argwhere(costs < np.inf), (-1, 0, 1), (-1, 0, 1)):
        to = row + down, col + right
        if not (0 <= to[0] < costs.shape[0] and 0 <= to[1] < costs.shape[1] and costs[to] < np.inf):
            continue
        if not (bars_a_diagonal[to[0], col] or bars_a_diagonal[row, to[1]]):
            edges.append((costs[to] * math.hypot(down, right) + 1e-12, number[row, col], number[to]))
    weight, source, target = map(np.array, zip(*edges, strict=True))
    graph = sparse.csr_matrix((weight, (source.astype(np.int32), target.astype(np.int32))), (costs.size, costs.size))
    return dijkstra(graph, indices=number[start])[number[goal]]


@pytest.mark.parametrize("seed", SEEDS)
def test_routes_on_random_maps(seed):
    rng = np.random.default_rng(seed)
    task = random_task(rng)
    size, shape = task["cell_size"], task["layout"].shape
    costs, is_wall, is_obstacle = oracle_costs(task)
    while (costs < np.inf).sum() < 2:
        task["radius"] = rng.choice([0, 0.6])
        costs, is_wall, is_obstacle = oracle_costs(task)
    start, goal = map(tuple, rng.choice(np.argwhere(costs < np.inf), 2, replace=False))
    ends = np.array([start, goal]) * size
    env = make(**task, start=tuple(ends[0]), goal=tuple(ends[1]), moves=8, objective="route")
    best = least_cost(costs, is_wall | is_obstacle if task["radius"] else is_wall, start, goal)
    if best == np.inf:
        with pytest.raises(ValueError, match="walled off"):
            route_of(env)
        return

    route = route_of(env)
    cells = np.column_stack(np.divmod(route, env.shape[1]))
    assert (tuple(cells[0]), tuple(cells[-1])) == (start, goal)
    assert costs[tuple(cells[1:].T)] @ np.hypot(*np.diff(cells, axis=0).T) == pytest.approx(best, abs=1e-6)

    plain, smooth = env.waypoints(route), env.waypoints(route, smooth=True)
    assert length_of(smooth) <= length_of(plain) + 1e-9
    spent = []
    for waypoints in plain, smooth:
        assert abs(waypoints[[0, -1]] - ends).max() < size
        points, weights = along(waypoints)
        assert (np.minimum(points + 0.5, shape - points - 0.5) >= task["radius"] - 1e-9).all()
        coarse = (points + 0.5) / size - 0.5
        assert (distance(coarse, is_obstacle) * size >= task["radius"] - 1e-9).all()
        under_foot = costs[tuple(np.rint(coarse).astype(int).T)]
        assert weights[under_foot == np.inf].sum() <= 0.02 * len(waypoints) * (task["radius"] == 0)  # only corners
        spent.append(np.nan_to_num(under_foot, posinf=0) @ weights)
    if not np.mod(shape, size).any():  # or else the waypoints in the last cells are moved onto the map
        assert spent[1] <= spent[0] * 1.02 + 1e-3  # as far as the points can tell


@pytest.mark.parametrize(
    ("layout", "arguments", "message"),
    [
        ("S.X#G", {}, "every goal is walled off"),
        ("S.X#G", {"slip": 0.2}, "every goal is walled off"),
        ("S.C.G", {}, "every goal is walled off"),
        ("S..", {}, "this world has no goal"),
        ("X.G", {"start": (0, 0)}, "is a pit or a cliff"),
        ("XS...G", {"objective": "reward", "pit_reward": -1, "goal_reward": -1}, "plan with objective='route'"),
    ],
)
def test_no_route_says_why(layout, arguments, message):
    with pytest.raises(ValueError, match=message):
        route_of(make(layout=[layout], **{"objective": "route"} | arguments))


@pytest.mark.parametrize("start", [(2, 3), (2, 2), (0, 1), (9, 9)])
def test_a_bad_start_gets_the_error_of_reset(start):
    env = make(layout=[".......", ".......", ".S.#.G.", "...#...", "...#..."], radius=1)
    with pytest.raises(ValueError, match="start") as of_reset:
        env.reset(options={"start": start})
    with pytest.raises(ValueError, match="start") as of_route:
        route_of(env, start=start)
    assert str(of_route.value) == str(of_reset.value)


def test_a_huge_cost_elsewhere_does_not_bend_the_route():
    costs = np.ones((5, 9))
    costs[4, 1:8] = 2
    costs[0, :2] = costs[1, :2] = 1e18
    env = make(costs=costs, start=(4, 0), goal=(4, 8), objective="route")
    assert env.waypoints(route_of(env)).tolist() == [[4, 0], [3, 0], [3, 8], [4, 8]]


@pytest.mark.parametrize("slip", [0, 0.1])
def test_free_cells_are_crossed_by_the_shortest_way(slip):
    line = make(layout=["S...G"], costs=[[0, 0, 1, 1, 1]], objective="route", slip=slip)
    assert route_of(line) == [0, 1, 2, 3, 4]
    costs = np.zeros((40, 40))
    costs[5:, 18:22] = 200
    env = make(costs=costs, start=(39, 0), goal=(39, 39), objective="route", slip=slip)
    route = route_of(env)
    assert not costs.flat[route].any()
    assert len(route) - 1 <= 39 + 2 * (39 if slip else 35)


@pytest.mark.parametrize("world", [{"layout": np.zeros((300, 300), int)}, {"shape": (300, 300)}])
def test_no_discount_bends_a_long_route(world):
    env = make(**world, start=(0, 0), goal=(299, 299), moves=8)
    assert env.waypoints(route_of(env)).tolist() == [[0, 0], [299, 299]]


@pytest.mark.slow
def test_the_depot_in_few_legs(gridworld, maps):
    command = f"solve {maps}/ros/depot.yaml --metres --start 2,13 --goal 28,2 --moves 8 --slip 0.1 --radius 0.3 --json"
    is_wall = np.array(Image.open(maps / "ros/depot.pgm")) == 0
    for options in ("", " --clearance 0.5"):
        plain, smooth = gridworld(command + options), gridworld(command + options + " --smooth")
        assert len(smooth["path"]) <= 15 < len(plain["path"])
        assert length_of(smooth["path"]) == pytest.approx(smooth["route_length"])
        assert smooth["route_length"] <= plain["route_length"]
        x, y = along(smooth["path"])[0].T / 0.05
        assert distance(np.c_[306.5 - y, x - 0.5], is_wall).min() * 0.05 >= 0.3 - 1e-9


@pytest.mark.parametrize(
    ("layout", "tiles", "visited"),
    [
        (["S...DG", ".....#", "..K..#"], {}, [[0, 0], [2, 2], [0, 4], [0, 5]]),
        (["S.A#a..", "...#..G"], {"A": Tile(teleport="a")}, [[0, 0], [0, 1], [0, 4], [1, 6]]),
    ],
)
def test_no_leg_skips_an_item_a_door_or_a_teleport(layout, tiles, visited):
    env = make(layout=layout, tiles=tiles, objective="route")
    points, _ = along(env.waypoints(route_of(env), smooth=True))
    misses = [np.hypot(*(points - place).T) for place in visited]
    assert max(each.min() for each in misses) <= 0.02
    assert (np.diff([each.argmin() for each in misses]) > 0).all()


@pytest.mark.parametrize("tile", [Tile(blocked=True), "pit", "cliff", Tile(step_reward=-9), "left"])
def test_no_leg_crosses_what_the_route_went_round(tile):
    env = make(layout=[".....", "S.o.G"], tiles={"o": tile}, objective="route")
    points, _ = along(env.waypoints(route_of(env), smooth=True))
    assert abs(points - (1, 2)).max(axis=1).min() >= 0.5 - 1e-9


def test_wind_cannot_be_smoothed():
    env = make(preset="windy")
    with pytest.raises(ValueError, match="the wind would bend"):
        env.waypoints(planners.rollout(env, planners.solve(env)), smooth=True)


def test_expected_bumps(gridworld):
    corridor = "S" + "." * 29 + "G"
    result = gridworld("solve map.txt --slip 0.2 --bump-reward -50 --json", corridor)
    assert (result["objective"], result["expected_bumps"]) == ("route", pytest.approx(30 * 0.2 / 0.8))
    assert "37.5 steps on average, with 7.5 bumps" in gridworld("solve map.txt --slip 0.2")


def test_bumps_are_what_pays_the_bump_reward():
    world = {"layout": ["S.#G", "....", ".C.."], "slip": 0.3, "moves": ["U", "D", "L", "R", "UR", "STAY"]}
    policy = np.random.default_rng(0).dirichlet(np.ones(6), 12)
    paid = make(**world, step_reward=0, goal_reward=0, pit_reward=0, bump_reward=1)
    bumps = planners.outcomes(paid, policy).visits @ make(**world).bump_chances(policy)
    assert bumps == pytest.approx(planners.evaluate_policy(paid, policy, 1).start_value)


@pytest.mark.parametrize("seed", range(5))
def test_a_path_that_needs_slips_has_no_loop_and_no_fall(gridworld, seed):
    result = gridworld(f"solve map.txt --slip 0.6 --objective route --seed {seed} --json", "SCG\n...\nCCC")
    points = along(result["path"])[0]
    assert (result["path"][0], result["path"][-1], result["route_length"]) == ([0, 0], [0, 2], 4)
    assert distance(points, np.array([list("SCG"), list("..."), list("CCC")]) == "C").min() >= 0.5


@pytest.mark.parametrize("letter", "XC")
def test_no_path_starts_on_a_hazard(gridworld, letter):
    rows = f".{letter}....\n.....G"
    assert gridworld("solve map.txt --start 0,1 --json", rows)["path"] is None
    assert "the start (1, 1) shares its cell" in gridworld("solve map.txt --start 0,0 --cell-size 2", rows, status=2)


@pytest.mark.parametrize("seed", range(6))
def test_a_costmap_where_the_policy_waits_for_slips_has_a_route(seed):
    costs = 254.0 * (np.random.default_rng(seed).random((30, 30)) < 0.1)
    costs[5:, 14:16] = np.inf
    env = make(costs=costs, start=(29, 0), goal=(29, 29), objective="route", slip=0.1)
    route = route_of(env)
    assert (route[0], route[-1]) == (29 * 30, 29 * 30 + 29)
    assert np.isfinite(costs.flat[route]).all()
    assert (abs(np.diff(env.to_position(np.array(route)), axis=0)).sum(axis=1) == 1).all()
