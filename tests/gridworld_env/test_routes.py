"""Routes on real maps: the defaults, a robot's size, metres, and keeping the plan."""

import heapq
import json
import math
import pickle
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import gridworld_env as gw
import planners
from gridworld_env import Metres, Tile, load_plan, scatter
from gridworld_env.drawing import palette
from tests.worlds import make

ENDS = {"start": Metres(-0.75, 2.25), "goal": Metres(3.75, 4.75)}


def ros(folder, pixels, name="map", resolution=0.5, origin=(-1, 2, 0), mode="trinary", thresholds=(0.196, 0.65)):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / f"{name}.pgm")
    (folder / f"{name}.yaml").write_text(
        f"image: {name}.pgm\nresolution: {resolution}\norigin: {list(origin)}\nmode: {mode}\n"
        "free_thresh: {}\noccupied_thresh: {}".format(*thresholds)
    )
    return folder / f"{name}.yaml"


@pytest.fixture
def room(tmp_path):
    """5 m by 3, with a pillar at (2, 4) and unknown space at (5, 9)."""
    pixels = np.full((6, 10), 254)
    pixels[2, 4], pixels[5, 9] = 0, 205
    return ros(tmp_path, pixels)


def step_costs(env):
    """Of entering each cell from a neighbour, or 0 for a wall."""
    costs = np.zeros(env.nS)
    for state, action in product(range(env.nS), range(4)):
        ((_, successor, reward, _),) = env.P[state][action]
        costs[successor] = -reward if successor != state else costs[successor]
    return costs.reshape(env.shape)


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


@pytest.mark.parametrize("radius", [0.5, 0.6, 1, 1.6, 2.5])
def test_walls_grow_by_the_radius(radius):
    walls = np.random.default_rng(1).random((20, 25)) < 0.02
    walls[:4, :4] = False
    env = make(shape=walls.shape, walls=walls, start=(0, 0), goal=(0, 1), radius=radius, clearance=2, unknown="free")
    apart = abs(np.moveaxis(np.indices(walls.shape), 0, -1)[:, :, None] - np.argwhere(walls))
    room = np.linalg.norm((apart - 0.5).clip(min=0), axis=-1).min(axis=-1)
    assert ((env.desc == b"#") == (room < radius)).all()
    costs, entered = step_costs(env), step_costs(env) > 0
    assert costs[entered] == pytest.approx(1 + 4 * (1 - (room[entered] - radius) / 2).clip(min=0))


def test_metres_are_accepted_wherever_a_position_is(room):
    env = make(map_file=room, walls=[Metres(0.1, 2.1), (0, 0)], tiles={"F": Tile(teleport=Metres(0, 3))}, **ENDS)
    assert [np.argwhere(env.desc == letter).tolist() for letter in (b"S", b"G")] == [[[5, 0]], [[0, 9]]]
    assert env.desc[5, 2] == b"#"
    assert (
        env.reset(options={"start": Metres(0.1, 3.1)})[0]
        == env.to_state(Metres(0, 3))
        == env.encode(Metres(0, 3))
        == 32
    )
    assert gym.make(gym.envs.registration.EnvSpec.from_json(make(map_file=str(room), **ENDS).spec.to_json())).s == 50
    assert pickle.loads(pickle.dumps(env)).to_metres((5, 0)) == (-0.75, 2.25)
    with pytest.raises(ValueError, match=r"goal 9,3 is off the map, which spans x from -1 to 4 and y from 2 to 5"):
        make(map_file=room, **ENDS | {"goal": Metres(9, 3)})
    with pytest.raises(ValueError, match="only a ROS map"):
        make(start=Metres(0, 0))


def test_conversions_take_arrays(tmp_path):
    with pytest.warns(UserWarning, match="yaw of 0.7 turns the map here, but nav2's costmaps ignore it"):
        env = make(map_file=ros(tmp_path, np.full((6, 10), 254), origin=(1, -2, 0.7)), start=(0, 0), goal=(1, 1))
    positions = env.to_position(np.arange(60))
    points = env.to_metres(positions)
    assert points.tolist() == [list(env.to_metres(position)) for position in map(tuple, positions)]
    assert (env.to_state(env.from_metres(points)) == np.arange(60)).all()


def test_the_nearest_free_point_is_free(gridworld, room):
    command = f"solve {room} --metres --goal 3.25,4.25 --radius 0.6 --json --start "
    message = gridworld((command + "0.75,3.75").replace(" --json", ""), status=2)
    assert "within the radius of a wall; the nearest free point is (2, 2) [0.25,3.75 in metres]" in message
    assert gridworld(command + "0.25,3.75")["reached_goal"]
    with pytest.raises(ValueError, match=r"the radius covers the start at \(0, 1\); move it with start=.* \(0, 2\)"):
        make(layout=["#S..G"], radius=1, unknown="free")


def test_masks_are_laid_over_the_map_by_their_own_frames(room, tmp_path):
    keep_out = ros(tmp_path, [[0, 205], [254, 0]], "keep", resolution=1, origin=(0, 3, 0))
    speed = ros(
        tmp_path, [[255, 191, 127, 0]], "speed", resolution=1, origin=(-1, 2, 0), mode="scale", thresholds=(0, 1)
    )
    env = make(map_file=room, walls=keep_out, speed=speed, objective="route", **ENDS)
    assert [row.tobytes().decode() for row in env.desc[:4]] == ["..##.....G", "..##......", "....##....", "....##...."]
    assert step_costs(env)[5, 1:9] == pytest.approx([1, 4 / 3, 4 / 3, 2, 2, 1, 1, 1])
    with pytest.raises(ValueError, match="does not overlap"):
        make(map_file=room, walls=ros(tmp_path, [[0]], "far", origin=(90, 90, 0)), **ENDS)


def test_masks_as_arrays_and_plain_files(tmp_path):
    (tmp_path / "mask.txt").write_text("010\n000")
    for walls in (tmp_path / "mask.txt", [[0, 1, 0], [0, 0, 0]], np.eye(2, 3, 1, bool) & [[True], [False]], [(0, 1)]):
        assert make(shape=(2, 3), walls=walls).desc.tobytes() == b".#GS.."
    env = make(shape=(2, 3), speed=[[1, 0, 1], [1, 0.25, 0.5]], step_reward=-2, goal_reward=None)
    assert step_costs(env).tolist() == [[2, 0, 2], [2, 8, 4]]


@pytest.mark.parametrize("size", [1, 1.5, 0.7])
def test_coarser_cells_keep_the_frame_and_every_wall(room, size):
    fine, coarse = make(map_file=room, **ENDS), make(map_file=room, cell_size=size, **ENDS)
    assert coarse.shape == (math.ceil(3 / size), math.ceil(5 / size))
    assert coarse.waypoints([coarse.s])[0] == pytest.approx((-1 + size / 2, 2 + size / 2))
    assert coarse.to_metres((5, 0)) == fine.to_metres((5, 0))
    centres = fine.to_metres(np.argwhere(fine.desc == b"#"))
    corners = (centres[:, None] + 0.249 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])).reshape(-1, 2)
    assert set(coarse.to_state([Metres(*point) for point in corners])) == set(np.flatnonzero(coarse.desc == b"#"))


def test_coarser_cells_keep_the_letters():
    env = make(
        layout=["....G", "..#..", ".X...", "....S"], cell_size=2, costs=np.arange(1, 21).reshape(4, 5), goal_reward=None
    )
    assert (env.desc.tobytes(), env.P[5][0][0][2]) == (b".#GX.S", -10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"radius": -1}, "radius must be at least 0"),
        ({"cell_size": 0.5}, "at least the map's own"),
        ({"layout": ["S.#G"], "cell_size": 2}, "at this cell_size covers the goal"),
        ({"speed": np.full((4, 4), 50)}, r"speed\[0, 0\] is 50"),
        ({"speed": np.ones((2, 2))}, r"speed has shape \(2, 2\)"),
        ({"walls": np.ones((3, 3), bool)}, r"walls has shape \(3, 3\)"),
        ({"speed": "speeds.txt"}, "must be a ROS .yaml"),
        ({"clearance": 1, "step_reward": 0}, "step_reward must be below 0"),
        ({"objective": "fast"}, "objective must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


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


def test_a_saved_plan_needs_neither_numba_nor_the_map(gridworld, room, python, tmp_path):
    gridworld(f"solve {room} --metres --start -0.75,2.25 --goal 3.75,2.75 --out plan.npz --path a.json")
    assert json.loads((tmp_path / "a.json").read_text())[0] == [-0.75, 2.25]
    room.unlink()
    printed = python("""
        import sys
        from gridworld_env import Metres, load_plan
        plan = load_plan("plan.npz")
        print(plan.moves[plan.action_at(Metres(3, 2.6))], plan.action_at((4, 9)))
        print(plan.format_version, "numba" in sys.modules)
    """)
    assert printed.split() == ["R", "None", "2", "False"]


@pytest.mark.parametrize("gamma", [1, 0.9])
def test_a_saved_plan_does_not_answer_up_for_want_of_a_route(gridworld, gamma):
    gridworld(f"solve map.txt --gamma {gamma} --out plan.npz", "X.#SG")
    for position, message in [((0, 1), "no route"), ((0, 2), "in a wall"), ((0, 5), "off the map")]:
        with pytest.raises(ValueError, match=message):
            load_plan("plan.npz").action_at(position)


def test_files_that_are_no_plan(tmp_path):
    np.savez(tmp_path / "later.npz", format_version=3)
    np.savez(tmp_path / "other.npz", values=[1])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "other.npz").read_bytes()[:-9])
    for name, message in [("later", "later release"), ("other", "holds no values and policy"), ("cut", "cut off")]:
        with pytest.raises(ValueError, match=message):
            load_plan(tmp_path / f"{name}.npz")


def test_a_ros_map_is_drawn_in_metres_with_each_kind_of_wall_apart(room):
    keep_out = ros(room.parent, [[0]], "keep", origin=(-1, 4.5, 0))
    env = make(map_file=room, radius=0.3, walls=keep_out, start=(4, 1), goal=(1, 8))
    ax = gw.plot_values(env, planners.solve(env), Figure().subplots())
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_xlabel()) == ((-1, 4), (2, 5), "x (m)")
    picture = rendered(ax)

    def colour(position):
        x, y = ax.transData.transform(env.to_metres(position))
        return tuple(picture[-int(y), int(x), :3])

    expected = [palette.KINDS["wall"], *(colour for _, colour in palette.SHADES.values())]
    assert list(map(colour, [(2, 4), (5, 9), (0, 0), (2, 5)])) == expected
    assert len({*expected, palette.HOPELESS, palette.TRAIL, palette.KINDS["pit"]}) == 7


def rendered(ax):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def test_lines_on_a_large_map_follow_the_policy_cell_by_cell():
    env = make(layout=scatter((90, 120), walls=0.3, seed=0), objective="route")
    solution = planners.solve(env)
    lines = [
        line
        for drawn in gw.plot_policy(env, solution, Figure().subplots()).collections
        for line in getattr(drawn, "get_segments", list)()
    ]
    assert len(lines) > 30
    for line in lines:
        states = env.to_state(line[:, ::-1].astype(int))
        assert [env.P[state][solution.policy[state]][0][1] for state in states[:-1]] == states[1:].tolist()
        assert np.isfinite(solution.values[states]).all()


@pytest.mark.parametrize("row", [700, 701, 702, 703])
def test_a_thin_wall_on_a_huge_map_stays_whole(row):
    env = make(
        shape=(2000, 2000),
        walls=np.broadcast_to(np.arange(2000)[:, None] == row, (2000, 2000)),
        render_mode="rgb_array",
    )
    plot = rendered(gw.plot_values(env, np.zeros(env.nS), Figure().subplots()))[100:250, 200:400, 1]
    # A plot is smoothed, so a wall that falls between two pixels has 0.76 of the floor's lightness.
    for green, share in ((plot, 0.8), (env.render()[:, 100:-100, 1], 0.75)):
        assert green.min(axis=0).max() < share * np.median(green)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layout": ["S.DG##K.", "..DD##.."], "cell_size": 2}, "a 'D' shares its cell"),
        ({"layout": ["S.$$...G", "........"], "cell_size": 2}, r"a '\$' shares its cell"),
        ({"layout": ["S.AX.a.G"], "tiles": {"A": Tile(teleport="a")}, "cell_size": 2}, "a 'A' shares its cell"),
        (
            {"layout": ["S...", "..#K", "D...", "...G"], "radius": 0.8, "unknown": "free"},
            r"the radius covers the item 'key' at \(1, 3\)",
        ),
        ({"layout": ["S.$.G"], "walls": [(0, 2)]}, "walls= covers the item 'coin'"),
    ],
)
def test_no_item_door_or_teleport_vanishes(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


def test_items_and_doors_that_have_a_coarse_cell_to_themselves():
    assert make(layout=["K.S.D.G.", "....D..."], cell_size=2).desc.tobytes() == b"KSDG"


def test_a_route_makes_no_detour_for_a_coin_unless_it_is_told_to():
    lengths = [
        len(planners.rollout(env, planners.solve(env)).actions)
        for env in (make(layout=["$.S...G"], objective="route", **coin) for coin in ({}, {"coin_reward": 10}))
    ]
    assert lengths == [4, 8]


def test_a_saved_plan_can_be_followed_with_a_heading_and_items(gridworld):
    gridworld("solve map.txt --heading --out plan.npz", "K.S.DG")
    env, plan = make(layout=["K.S.DG"], heading=True), load_plan("plan.npz")
    assert len(planners.rollout(env, lambda state: plan.action_at(*env.decode(state)[:3])).actions) == 11
    for given, message in [({"items": []}, "heading must be 'R' or"), ({"heading": "U"}, r"lie at \[\(0, 0\)\]")]:
        with pytest.raises(ValueError, match=message):
            plan.action_at((0, 2), **given)
