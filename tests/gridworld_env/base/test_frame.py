"""Positions in metres."""

import math

import pytest
from PIL import Image

from tests.gridworld_env.helpers import ENDS, ROS, write
from tests.worlds import make


@pytest.mark.parametrize(("yaw", "point"), [(0, (2.25, 2.25)), (math.pi / 2, (0.75, 3.25))])
@pytest.mark.filterwarnings("ignore:.*yaw")
def test_metres(tmp_path, yaw, point):
    Image.new("L", (3, 2), 255).save(tmp_path / "map.png")
    env = make(map_file=write(tmp_path, "a.yaml", ROS.replace("2, 0]", f"2, {yaw}]")), **ENDS)
    assert env.to_metres((1, 2)) == pytest.approx(point)
    assert env.from_metres(point) == (1, 2)
    with pytest.raises(ValueError, match="off the map"):
        env.from_metres((9, 9))
