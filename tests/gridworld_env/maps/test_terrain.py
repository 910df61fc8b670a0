"""A map fitted to a robot: its radius, masks and coarser cells."""

import math

import numpy as np
import pytest

from gridworld_env import Metres, Tile
from tests.gridworld_env.helpers import ROOM_ENDS, ros, step_costs
from tests.worlds import make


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
    env = make(map_file=room, walls=keep_out, speed=speed, objective="route", **ROOM_ENDS)
    assert [row.tobytes().decode() for row in env.desc[:4]] == ["..##.....G", "..##......", "....##....", "....##...."]
    assert step_costs(env)[5, 1:9] == pytest.approx([1, 4 / 3, 4 / 3, 2, 2, 1, 1, 1])
    with pytest.raises(ValueError, match="does not overlap"):
        make(map_file=room, walls=ros(tmp_path, [[0]], "far", origin=(90, 90, 0)), **ROOM_ENDS)


def test_masks_as_arrays_and_plain_files(tmp_path):
    (tmp_path / "mask.txt").write_text("010\n000")
    for walls in (tmp_path / "mask.txt", [[0, 1, 0], [0, 0, 0]], np.eye(2, 3, 1, bool) & [[True], [False]], [(0, 1)]):
        assert make(shape=(2, 3), walls=walls).desc.tobytes() == b".#GS.."
    env = make(shape=(2, 3), speed=[[1, 0, 1], [1, 0.25, 0.5]], step_reward=-2, goal_reward=None)
    assert step_costs(env).tolist() == [[2, 0, 2], [2, 8, 4]]


@pytest.mark.parametrize("size", [1, 1.5, 0.7])
def test_coarser_cells_keep_the_frame_and_every_wall(room, size):
    fine, coarse = make(map_file=room, **ROOM_ENDS), make(map_file=room, cell_size=size, **ROOM_ENDS)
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
