"""A route starts where it was asked to, ends at a goal and keeps its distance. Otherwise it says why there is none."""

import json
import math
import os
from itertools import pairwise, product

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

import planners
from gridworld_env import Metres, Tile, load_plan
from gridworld_env.cli import main
from tests.gridworld_env.test_routes import ros
from tests.worlds import make

SEEDS = range(int(os.environ.get("ROUTE_MAPS", "60")))
ACROSS = "--metres --start 0.5,2 --goal 5.5,2 --moves 8"


def route_of(env, **arguments):
    return env.route(planners.solve(env), **arguments)


def length_of(waypoints):
    return np.hypot(*np.diff(waypoints, axis=0).T).sum()


def along(waypoints, spacing=0.02):
    """Points on each leg, and the length that each stands for."""
    points, weights = [np.empty((0, 2))], [np.empty(0)]
    for begin, end in pairwise(np.asarray(waypoints, float)):
        count = math.ceil(math.dist(begin, end) / spacing)
        points.append(begin + np.outer(np.arange(count) + 0.5, end - begin) / count)
        weights.append(np.full(count, math.dist(begin, end) / count))
    return np.concatenate(points), np.concatenate(weights)


def distance(points, is_obstacle):
    """From each (row, col), whole or not, to the nearest point of any such cell."""
    apart = abs(np.asarray(points)[:, None] - np.argwhere(is_obstacle))
    return np.linalg.norm((apart - 0.5).clip(min=0), axis=-1).min(axis=-1, initial=np.inf)


# Against scipy, with everything combined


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


# Masks


@pytest.fixture
def room(tmp_path):
    """6 m by 4, with walls all round."""
    return ros(tmp_path, np.pad(np.full((38, 58), 254), 1), "room", resolution=0.1, origin=(0, 0, 0))


def walls_of(room, **arguments):
    return make(map_file=room, start=(20, 5), goal=(20, 55), **arguments).desc == b"#"


@pytest.mark.parametrize(
    "colour", [(0, 0, 0), (255, 0, 0), (34, 177, 76), (255, 220, 0), (255, 255, 153), (255, 204, 204), (225, 225, 225)]
)
@pytest.mark.parametrize("side", [3, 17])
def test_a_zone_of_any_colour_is_kept_out_of(room, tmp_path, colour, side):
    pixels = np.full((40, 60, 3), 255, np.uint8)
    pixels[10 : 10 + side, 20 : 20 + side] = colour
    pixels[2:4, 2:4] = 0
    Image.fromarray(pixels).save(tmp_path / "zone.png")
    assert walls_of(room, walls=tmp_path / "zone.png").sum() == walls_of(room).sum() + side**2 + 4


@pytest.mark.filterwarnings("ignore:.*yaw")
@pytest.mark.parametrize(("resolution", "yaw"), [(0.05, 0), (0.03, 0), (0.25, 0), (0.02, 0.4)])
@pytest.mark.parametrize("column", [7, 8])
def test_a_cell_is_out_if_any_of_it_is(room, tmp_path, resolution, yaw, column):
    pixels = np.full((9, 12), 254)
    pixels[:, column] = 0
    frame = {"resolution": resolution, "origin": (2, 1, yaw)}
    env = make(map_file=room, start=(20, 5), goal=(20, 55), walls=ros(tmp_path, pixels, "line", **frame))
    x, y = np.random.default_rng(0).uniform([column, 0], [column + 1, 9], (2000, 2)).T * resolution
    points = np.c_[2 + x * math.cos(yaw) - y * math.sin(yaw), 1 + x * math.sin(yaw) + y * math.cos(yaw)]
    touched = set(env.to_state(env.from_metres(points)))
    added = set(np.flatnonzero((env.desc == b"#") & ~walls_of(room)))
    assert touched <= added if yaw else touched == added


def test_a_cell_takes_the_lowest_speed_over_it(room, tmp_path):
    frame = {"resolution": 0.05, "origin": (3, 2, 0), "mode": "scale", "thresholds": (0, 1)}
    speed = ros(tmp_path, [[191, 255], [0, 127]], "speed", **frame)  # black is a limit of 0, which means none
    env = make(map_file=room, start=(20, 5), goal=(20, 55), speed=speed)
    assert env.P[env.to_state((19, 29))][3][0][2] == -2


@pytest.mark.parametrize(
    ("option", "mode", "message"),
    [
        ("--speed", "trinary", "give it mode: scale"),
        ("--keepout", "trinary", "keeps nothing out"),
        ("--keepout", None, "save the mask in black and white"),
    ],
)
def test_a_grey_zone_that_would_do_nothing_is_refused(gridworld, room, tmp_path, option, mode, message):
    pixels = np.full((40, 60), 254)
    pixels[10:30, 20:40] = 150
    pixels[0, 0] = 254 if mode else 0
    mask = ros(tmp_path, pixels, "mask", resolution=0.1, origin=(0, 0, 0), mode=mode)
    if mode is None:
        mask.unlink()
    assert message in gridworld(f"solve {room} {ACROSS} {option} mask.pgm --path a.csv", status=2)
    assert not (tmp_path / "a.csv").exists()


def test_a_blank_mask_is_harmless(room, tmp_path):
    blank = ros(tmp_path, np.full((40, 60), 254), "blank", resolution=0.1, origin=(0, 0, 0))
    assert (walls_of(room, walls=blank, speed=blank) == walls_of(room)).all()


def test_thresholds_are_compared_as_nav2_does(tmp_path):
    path = ros(tmp_path, [[0, 51, 52]], thresholds=(0.2, 0.65))
    path.write_text(path.read_text() + "\nnegate: 1")
    assert make(map_file=path, start=(0, 0), goal=(0, 1)).desc.tobytes() == b"SG#"


# The radius


@pytest.mark.parametrize("letter", "XCW")
def test_hazards_and_the_edge_grow_as_walls_do(tmp_path, letter):
    def world(block):
        rows = ["." * 12 + (block if row < 8 else ".") * 6 + "." * 12 for row in range(15)]
        header = "type octile\nheight 15\nwidth 30\nmap\n" if block == "W" else ""
        (tmp_path / "a.map").write_text(header + "\n".join(rows))
        ends = {"start": (3, 3), "goal": (3, 26)}
        return make(map_file=tmp_path / "a.map", **ends, radius=3, clearance=2, moves=8, objective="route")

    route = route_of(world(letter))
    assert route == route_of(world("#"))
    assert set(np.array(route)[np.isin(np.mod(route, 30), range(12, 18))] // 30) == {11}


def test_a_boat_keeps_its_radius_from_the_shore(tmp_path):
    rows = ["W" * 6 + ("." if row < 5 else "W") + "W" * 6 for row in range(10)]
    (tmp_path / "a.map").write_text("type octile\nheight 10\nwidth 13\nmap\n" + "\n".join(rows))
    env = make(map_file=tmp_path / "a.map", start=(2, 2), goal=(2, 10), radius=1.5, moves=8, objective="route")
    is_land = np.array([list(row) for row in rows]) == "."
    assert distance(along(env.waypoints(route_of(env), smooth=True))[0], is_land).min() >= 1.5


def test_only_unknown_free_lets_a_robot_overhang_the_edge():
    world = {"layout": [".......", ".......", ".S.#.G.", "...#...", "...#..."], "radius": 1, "objective": "route"}
    with pytest.raises(ValueError, match="walled off"):
        route_of(make(**world))
    assert 3 in route_of(make(**world, unknown="free"))


# A route is checked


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


# Coarser cells


@pytest.mark.parametrize("size", [4, 2.5])
@pytest.mark.parametrize("scale", ["", "--resolution 0.5 --origin 3,4"])
def test_positions_are_in_the_maps_own_cells(gridworld, scale, size):
    field = "\n".join(["." * 131] * 121)
    size = size / 2 if scale else size
    result = gridworld(
        f"solve map.txt --start 20,20 --goal 100,130 --cell-size {size} {scale} --out a.npz --json", field
    )
    expected = [[13.25, 54.25], [68.25, 14.25]] if scale else [[20, 20], [100, 130]]
    assert abs(np.array(result["path"])[[0, -1]] - expected).max() <= size / 2
    assert result["route_length"] == pytest.approx(95 if scale else 190, abs=2 * size)
    plan = load_plan("a.npz")
    assert plan.action_at((100, 130)) is None
    assert plan.moves[plan.action_at((100, 20))] == "R"


def test_conversions_agree_on_coarser_cells():
    env = make(shape=(30, 40), start=(21, 9), goal=(3, 33), cell_size=3, walls=[(10, 10)])
    assert (env.shape, env.desc[3, 3]) == ((10, 14), b"#")
    assert env.to_position(env.s) == env.decode(env.s).position == (22, 10)
    assert (env.to_state(env.to_position(np.arange(env.nS))) == np.arange(env.nS)).all()
    assert env.reset(options={"start": (29, 0)})[0] == route_of(env, start=(29, 0))[0] == 126
    with pytest.raises(ValueError, match=r"start \(11, 9\) at this cell_size is in a wall"):
        env.reset(options={"start": (11, 9)})


def test_a_coarse_cell_is_a_hazard_if_any_of_it_is():
    assert make(layout=["S...C...G"], cell_size=1.5).desc.tobytes() == b"S.CC.G"
    with pytest.raises(ValueError, match="shares its cell"):
        make(layout=["S.CG"], cell_size=2)
    with pytest.raises(ValueError, match="shares its cell with a pit"):
        make(layout=["S.X."], goal=(0, 3), cell_size=2)


# Metres with no YAML file


def test_an_array_in_metres_is_the_same_as_its_ros_map(room):
    ends = {"start": Metres(0.5, 2), "goal": Metres(5.5, 1), "radius": 0.25, "moves": 8, "objective": "auto"}
    from_file = make(map_file=room, **ends)
    from_array = make(layout=np.pad(np.zeros((38, 58), int), 1, constant_values=100), resolution=0.1, **ends)
    assert (from_array.desc == from_file.desc).all()
    assert (from_array.waypoints(route_of(from_array)) == from_file.waypoints(route_of(from_file))).all()


@pytest.mark.parametrize("origin", [(1, 2), [1, 2, 0], np.array([1, 2]), Metres(1, 2), {"x": 1, "y": 2}])
def test_the_origin_is_the_lower_left_corner(origin):
    assert make(layout=["S.", ".G"], resolution=2, origin=origin).to_metres((1, 0)) == (2, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("map.txt --origin 1,2", "needs resolution="),
        ("map.txt --resolution 0", "resolution must be above 0"),
        ("map.txt --resolution nan", "resolution must be a finite number"),
        ("map.txt --resolution 1 --origin 1", "origin must be the (x, y)"),
        ("map.txt --resolution 1 --origin 1,inf", "origin must be a finite number"),
        ("map.txt --resolution 1 --origin here", "expected X,Y or X,Y,YAW"),
        ("room.yaml --resolution 1", "has its own resolution"),
    ],
)
def test_a_bad_scale(gridworld, room, options, message):
    assert message in gridworld(f"solve {options}", "S.G", status=2)


# Smoothing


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


# The command, and the saved plan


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


@pytest.mark.parametrize("seed", range(5))
def test_a_path_that_needs_slips_has_no_loop_and_no_fall(gridworld, seed):
    result = gridworld(f"solve map.txt --slip 0.6 --objective route --seed {seed} --json", "SCG\n...\nCCC")
    points = along(result["path"])[0]
    assert (result["path"][0], result["path"][-1], result["route_length"]) == ([0, 0], [0, 2], 4)
    assert distance(points, np.array([list("SCG"), list("..."), list("CCC")]) == "C").min() >= 0.5


def test_the_nearest_place_with_a_route(gridworld, tmp_path):
    pixels = np.pad(np.full((38, 58), 254), 1)
    pixels[10:, 30] = pixels[10:, 35] = 0  # between them, all is within the radius
    split = ros(tmp_path, pixels, resolution=0.1, origin=(0, 0, 0))
    gridworld(f"solve {split} {ACROSS} --radius 0.3 --out plan.npz")
    plan = load_plan("plan.npz")
    with pytest.raises(ValueError, match=r"plan\.nearest"):
        plan.action_at(Metres(2.91, 1.02))
    assert plan.nearest(Metres(2.91, 1.02)) == Metres(2.65, 1.05)
    assert plan.nearest((29, 29)) == (29, 26)
    assert plan.nearest(Metres(1.01, 1.02)) == Metres(1.01, 1.02)
    way_out = plan.nearest(Metres(3.15, 1))
    assert 3 < way_out.x < 3.6
    assert plan.action_at(way_out) is not None


def test_the_nearest_place_from_behind_a_wall(gridworld):
    gridworld("solve map.txt --out plan.npz", "X.#S.G")
    plan = load_plan("plan.npz")
    assert plan.nearest((0, 2)) == (0, 3)
    with pytest.raises(ValueError, match=r"the nearest, \(0, 3\), lies behind an obstacle"):
        plan.nearest((0, 1))


@pytest.mark.parametrize("as_a_mask", [False, True])
def test_the_nearest_place_from_a_coarse_cell_that_is_partly_wall(gridworld, as_a_mask):
    wall = np.zeros((24, 24), int)
    wall[8:, 12] = 1  # its coarse cell has columns 12 to 15, and the one to the left is nearer to column 13
    np.save("wall.npy", wall)
    np.save("open.npy", 0 * wall)
    source = "open.npy --keepout wall.npy" if as_a_mask else "wall.npy"
    gridworld(f"solve {source} --start 20,1 --goal 20,22 --cell-size 4 --out plan.npz")
    assert load_plan("plan.npz").nearest((18, 13)) == (18, 18)


def test_the_nearest_place_is_on_the_map(gridworld):
    rows = ["." * 9] * 4 + ["....#...."] + ["." * 9] * 3
    gridworld("solve map.txt --resolution 1 --start 0,0 --goal 0,8 --cell-size 4 --out plan.npz", "\n".join(rows))
    plan = load_plan("plan.npz")
    assert plan.nearest(Metres(7.9, 2)) == Metres(8.5, 2)
    assert plan.action_at(Metres(8.5, 2)) is not None


def moving_ai(path, rows):
    path.write_text(f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n" + "\n".join(rows))
    return path


def test_the_nearest_place_is_not_across_the_water(gridworld, tmp_path):
    moving_ai(tmp_path / "river.map", ["..W..."] * 2)
    gridworld("solve river.map --start 0,3 --goal 0,5 --out plan.npz")
    with pytest.raises(ValueError, match="behind an obstacle"):
        load_plan("plan.npz").nearest((0, 1))


def test_a_coarse_cell_with_land_and_water_is_a_wall(tmp_path):
    lake = moving_ai(tmp_path / "lake.map", ["WWW.WWWW"] * 4 + ["WWWWWWWW"] * 2)
    env = make(map_file=lake, start=(0, 0), goal=(0, 7), cell_size=2)
    assert env.waypoints(route_of(env))[:, 0].max() == 4.5
    with pytest.raises(ValueError, match="at this cell_size is in a wall"):
        make(map_file=lake, start=(0, 3), goal=(0, 7), cell_size=2)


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


def test_a_masked_speed_is_a_wall():
    speed = np.ma.array(np.ones((2, 3)), mask=[[0, 1, 0], [0, 0, 0]])
    assert route_of(make(layout=["S.G", "..."], speed=speed)) == [0, 3, 4, 5, 2]


@pytest.mark.parametrize("colour", [(255, 255, 153, 255), (255, 204, 204, 255), (255, 0, 0, 51)])
def test_a_pale_zone_on_a_drawing_is_a_wall(tmp_path, colour):
    pixels = np.full((40, 60, 4), 255, np.uint8)
    pixels[0, :, :3] = 0
    pixels[10:30, 20:40] = colour
    Image.fromarray(pixels).save(tmp_path / "plan.png")
    assert walls_of(tmp_path / "plan.png").sum() == 60 + 20 * 20


def test_a_white_zone_on_a_transparent_mask_is_refused(room, tmp_path):
    pixels = np.zeros((40, 60, 4), np.uint8)
    pixels[10:30, 20:40] = 255
    Image.fromarray(pixels).save(tmp_path / "zone.png")
    with pytest.raises(ValueError, match="keeps nothing out"):
        walls_of(room, walls=tmp_path / "zone.png")


def test_a_spot_cuts_no_hole_in_a_wall(tmp_path):
    pixels = np.full((40, 60, 3), 255, np.uint8)
    pixels[:, 30] = 0
    pixels[18:23, 26:31] = (34, 177, 76)
    Image.fromarray(pixels).save(tmp_path / "plan.png")
    with pytest.raises(ValueError, match="a wall runs into the start's spot"):
        make(map_file=tmp_path / "plan.png", goal=(5, 55))


def test_wind_is_refused_before_anything_is_written(gridworld, tmp_path):
    assert "cannot be smoothed" in gridworld("solve --preset windy --smooth --out plan.npz", status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"walls": np.zeros((5, 7), int)}, r"^walls has shape \(5, 7\), but the map has shape \(4, 4\)$"),
        ({"cell_size": 1e300}, "cell_size must be at most the map's longer side, 4,"),
        ({"resolution": 1e308}, "check their units"),
        ({"radius": 0.5, "moves": 8, "corner_cutting": True}, "leave one of them out"),
    ],
)
def test_arguments_that_cannot_be_meant(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)
