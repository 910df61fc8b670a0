"""Masks, margins and scales never let a robot into what it must avoid."""

import math

import numpy as np
import pytest
from PIL import Image

from gridworld_env import Metres
from tests.gridworld_env.helpers import ACROSS, along, distance, moving_ai, ros, route_of
from tests.worlds import make


@pytest.fixture
def hall(tmp_path):
    """6 m by 4, with walls all round."""
    return ros(tmp_path, np.pad(np.full((38, 58), 254), 1), "room", resolution=0.1, origin=(0, 0, 0))


def walls_of(hall, **arguments):
    return make(map_file=hall, start=(20, 5), goal=(20, 55), **arguments).desc == b"#"


@pytest.mark.parametrize(
    "colour", [(0, 0, 0), (255, 0, 0), (34, 177, 76), (255, 220, 0), (255, 255, 153), (255, 204, 204), (225, 225, 225)]
)
@pytest.mark.parametrize("side", [3, 17])
def test_a_zone_of_any_colour_is_kept_out_of(hall, tmp_path, colour, side):
    pixels = np.full((40, 60, 3), 255, np.uint8)
    pixels[10 : 10 + side, 20 : 20 + side] = colour
    pixels[2:4, 2:4] = 0
    Image.fromarray(pixels).save(tmp_path / "zone.png")
    assert walls_of(hall, walls=tmp_path / "zone.png").sum() == walls_of(hall).sum() + side**2 + 4


@pytest.mark.filterwarnings("ignore:.*yaw")
@pytest.mark.parametrize(("resolution", "yaw"), [(0.05, 0), (0.03, 0), (0.25, 0), (0.02, 0.4)])
@pytest.mark.parametrize("column", [7, 8])
def test_a_cell_is_out_if_any_of_it_is(hall, tmp_path, resolution, yaw, column):
    pixels = np.full((9, 12), 254)
    pixels[:, column] = 0
    frame = {"resolution": resolution, "origin": (2, 1, yaw)}
    env = make(map_file=hall, start=(20, 5), goal=(20, 55), walls=ros(tmp_path, pixels, "line", **frame))
    x, y = np.random.default_rng(0).uniform([column, 0], [column + 1, 9], (2000, 2)).T * resolution
    points = np.c_[2 + x * math.cos(yaw) - y * math.sin(yaw), 1 + x * math.sin(yaw) + y * math.cos(yaw)]
    touched = set(env.to_state(env.from_metres(points)))
    added = set(np.flatnonzero((env.desc == b"#") & ~walls_of(hall)))
    assert touched <= added if yaw else touched == added


def test_a_cell_takes_the_lowest_speed_over_it(hall, tmp_path):
    frame = {"resolution": 0.05, "origin": (3, 2, 0), "mode": "scale", "thresholds": (0, 1)}
    speed = ros(tmp_path, [[191, 255], [0, 127]], "speed", **frame)  # black is a limit of 0, which means none
    env = make(map_file=hall, start=(20, 5), goal=(20, 55), speed=speed)
    assert env.P[env.to_state((19, 29))][3][0][2] == -2


@pytest.mark.parametrize(
    ("option", "mode", "message"),
    [
        ("--speed", "trinary", "give it mode: scale"),
        ("--keepout", "trinary", "keeps nothing out"),
        ("--keepout", None, "save the mask in black and white"),
    ],
)
def test_a_grey_zone_that_would_do_nothing_is_refused(gridworld, hall, tmp_path, option, mode, message):
    pixels = np.full((40, 60), 254)
    pixels[10:30, 20:40] = 150
    pixels[0, 0] = 254 if mode else 0
    mask = ros(tmp_path, pixels, "mask", resolution=0.1, origin=(0, 0, 0), mode=mode)
    if mode is None:
        mask.unlink()
    assert message in gridworld(f"solve {hall} {ACROSS} {option} mask.pgm --path a.csv", status=2)
    assert not (tmp_path / "a.csv").exists()


def test_a_blank_mask_is_harmless(hall, tmp_path):
    blank = ros(tmp_path, np.full((40, 60), 254), "blank", resolution=0.1, origin=(0, 0, 0))
    assert (walls_of(hall, walls=blank, speed=blank) == walls_of(hall)).all()


def test_thresholds_are_compared_as_nav2_does(tmp_path):
    path = ros(tmp_path, [[0, 51, 52]], thresholds=(0.2, 0.65))
    path.write_text(path.read_text() + "\nnegate: 1")
    assert make(map_file=path, start=(0, 0), goal=(0, 1)).desc.tobytes() == b"SG#"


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


def test_a_coarse_cell_is_a_hazard_if_any_of_it_is():
    assert make(layout=["S...C...G"], cell_size=1.5).desc.tobytes() == b"S.CC.G"
    with pytest.raises(ValueError, match="shares its cell"):
        make(layout=["S.CG"], cell_size=2)
    with pytest.raises(ValueError, match="shares its cell with a pit"):
        make(layout=["S.X."], goal=(0, 3), cell_size=2)


def test_an_array_in_metres_is_the_same_as_its_ros_map(hall):
    ends = {"start": Metres(0.5, 2), "goal": Metres(5.5, 1), "radius": 0.25, "moves": 8, "objective": "auto"}
    from_file = make(map_file=hall, **ends)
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
def test_a_bad_scale(gridworld, hall, options, message):
    assert message in gridworld(f"solve {options}", "S.G", status=2)


def test_a_coarse_cell_with_land_and_water_is_a_wall(tmp_path):
    lake = moving_ai(tmp_path / "lake.map", ["WWW.WWWW"] * 4 + ["WWWWWWWW"] * 2)
    env = make(map_file=lake, start=(0, 0), goal=(0, 7), cell_size=2)
    assert env.waypoints(route_of(env))[:, 0].max() == 4.5
    with pytest.raises(ValueError, match="at this cell_size is in a wall"):
        make(map_file=lake, start=(0, 3), goal=(0, 7), cell_size=2)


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


def test_a_white_zone_on_a_transparent_mask_is_refused(hall, tmp_path):
    pixels = np.zeros((40, 60, 4), np.uint8)
    pixels[10:30, 20:40] = 255
    Image.fromarray(pixels).save(tmp_path / "zone.png")
    with pytest.raises(ValueError, match="keeps nothing out"):
        walls_of(hall, walls=tmp_path / "zone.png")


def test_a_spot_cuts_no_hole_in_a_wall(tmp_path):
    pixels = np.full((40, 60, 3), 255, np.uint8)
    pixels[:, 30] = 0
    pixels[18:23, 26:31] = (34, 177, 76)
    Image.fromarray(pixels).save(tmp_path / "plan.png")
    with pytest.raises(ValueError, match="a wall runs into the start's spot"):
        make(map_file=tmp_path / "plan.png", goal=(5, 55))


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
