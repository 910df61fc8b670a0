"""Conversions between states, positions and metres."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from gridworld_env import Metres, Tile, load_plan
from tests.gridworld_env.helpers import ROOM_ENDS, ros, route_of
from tests.worlds import make


def test_positions():
    env = make(shape=(2, 3))
    assert (env.to_state((1, 2)), env.to_position(5)) == (5, (1, 2))
    assert env.to_grid(np.arange(6)).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert env.desc.tolist() == [[b".", b".", b"G"], [b"S", b".", b"."]]
    with pytest.raises(ValueError, match="off the map"):
        env.to_state((0, 3))


def test_metres_are_accepted_wherever_a_position_is(room):
    env = make(map_file=room, walls=[Metres(0.1, 2.1), (0, 0)], tiles={"F": Tile(teleport=Metres(0, 3))}, **ROOM_ENDS)
    assert [np.argwhere(env.desc == letter).tolist() for letter in (b"S", b"G")] == [[[5, 0]], [[0, 9]]]
    assert env.desc[5, 2] == b"#"
    assert (
        env.reset(options={"start": Metres(0.1, 3.1)})[0]
        == env.to_state(Metres(0, 3))
        == env.encode(Metres(0, 3))
        == 32
    )
    assert (
        gym.make(gym.envs.registration.EnvSpec.from_json(make(map_file=str(room), **ROOM_ENDS).spec.to_json())).s == 50
    )
    assert pickle.loads(pickle.dumps(env)).to_metres((5, 0)) == (-0.75, 2.25)
    with pytest.raises(ValueError, match=r"goal 9,3 is off the map, which spans x from -1 to 4 and y from 2 to 5"):
        make(map_file=room, **ROOM_ENDS | {"goal": Metres(9, 3)})
    with pytest.raises(ValueError, match="only a ROS map"):
        make(start=Metres(0, 0))


def test_conversions_take_arrays(tmp_path):
    with pytest.warns(UserWarning, match="yaw of 0.7 turns the map here, but nav2's costmaps ignore it"):
        env = make(map_file=ros(tmp_path, np.full((6, 10), 254), origin=(1, -2, 0.7)), start=(0, 0), goal=(1, 1))
    positions = env.to_position(np.arange(60))
    points = env.to_metres(positions)
    assert points.tolist() == [list(env.to_metres(position)) for position in map(tuple, positions)]
    assert (env.to_state(env.from_metres(points)) == np.arange(60)).all()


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
