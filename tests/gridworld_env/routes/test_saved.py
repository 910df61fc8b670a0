"""The plan that --out writes."""

import json

import numpy as np
import pytest

import planners
from gridworld_env import Metres, load_plan
from tests.gridworld_env.helpers import ACROSS, moving_ai, ros
from tests.worlds import make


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


def test_a_saved_plan_can_be_followed_with_a_heading_and_items(gridworld):
    gridworld("solve map.txt --heading --out plan.npz", "K.S.DG")
    env, plan = make(layout=["K.S.DG"], heading=True), load_plan("plan.npz")
    assert len(planners.rollout(env, lambda state: plan.action_at(*env.decode(state)[:3])).actions) == 11
    for given, message in [({"items": []}, "heading must be 'R' or"), ({"heading": "U"}, r"lie at \[\(0, 0\)\]")]:
        with pytest.raises(ValueError, match=message):
            plan.action_at((0, 2), **given)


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


def test_the_nearest_place_is_not_across_the_water(gridworld, tmp_path):
    moving_ai(tmp_path / "river.map", ["..W..."] * 2)
    gridworld("solve river.map --start 0,3 --goal 0,5 --out plan.npz")
    with pytest.raises(ValueError, match="behind an obstacle"):
        load_plan("plan.npz").nearest((0, 1))
