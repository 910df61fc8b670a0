"""Tiles, and the letters that stand for them."""

import pytest

from gridworld_env import Tile
from tests.worlds import make


def test_a_wall_that_pays_is_refused():
    with pytest.raises(ValueError, match="bump_reward"):
        Tile(blocked=True, reward=-5)


@pytest.mark.parametrize("fields", [{"blocked": True}, {"terminal": True}, {"exit_reward": 0}])
def test_a_slip_that_no_move_has_is_refused(fields):
    with pytest.raises(ValueError, match="cannot have a slip"):
        make(tiles={"~": {"slip": 0.1, **fields}})


def test_a_users_own_letters_still_win():
    env = make(layout=["SKA#D$"], tiles={"K": Tile(reward=3), "A": Tile(teleport="D"), "$": "wall"})
    assert (env.nS, env.P[1][3]) == (6, [(1.0, 4, -1.0, False)])
    assert make(layout=["Sk|G"], tiles={"|": "door"}).desc.tobytes() == b"SKDG"
