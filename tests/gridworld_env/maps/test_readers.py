import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import planners
from gridworld_env import Tile
from tests.gridworld_env.helpers import ENDS, ROS, rows, write
from tests.worlds import make

MOVINGAI = "type octile\nheight 2\nwidth 3\nmap\nS@G\nTW.\n"


@pytest.mark.parametrize(
    "text",
    [
        "S.#\nX.G",
        "S.#\r\nX.G\r\n",
        "\ufeffS.#\nX.G",
        "S.#  \nX.G\t\n",
        "\n \nS.#\nX.G\n\n",
        "\n    S.#\n    X.G\n",
        "s.#\nx.g",
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, text):
    assert rows(make(layout=text)) == rows(make(map_file=write(tmp_path, "a.txt", text))) == ["S.#", "X.G"]


def test_other_forms_of_layout():
    lake = gym.make("FrozenLake-v1").unwrapped.desc
    assert (make(layout=lake).desc == lake).all()
    assert rows(make(layout=lake.astype(str).tolist())) == rows(make(layout=lake.tolist())) == rows(make(layout=lake))
    assert rows(make(layout=[[0, 0.5, 0], [0.5, 0, 0]], **ENDS)) == ["S#.", "#.G"]
    assert rows(make(layout=["Sg"], tiles={"g": Tile(reward=1)})) == ["Sg"]
    assert rows(make(start=[(0, 0), (2, 2)], goal=(3, 3), walls=[(0, 3)])) == ["S..#", ".#..", "..S.", "...G"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\nS..\n.G\n", r"a.txt, line 3: row 1 has 2 cells"),
        ("a.txt", "S..\n\n..G\n", r"a.txt, line 2: row 1 has 0 cells"),
        ("a.txt", "S..\n.éG\n", r"a.txt, line 2: row 1, column 1 has the unknown letter 'é'"),
        ("a.txt", "S.G\n  .#.", "a.txt, line 2: row 1 is indented differently"),
        ("a.txt", " \n", "a.txt has no rows"),
        ("a.txt", "S.G".encode("utf-16"), "a.txt: byte 0 is not UTF-8"),
        ("a.map", MOVINGAI[:-4], "a.map: the header promises 2 rows .* cut off"),
        ("a.map", MOVINGAI[:-2], "a.map, line 6: row 1 has 2 cells"),
        ("a.map", MOVINGAI[:20], "a.map: expected the four header lines"),
        ("a.map", "type octile\nheight 99999\nwidth 99999\nmap\n", "a.map: 99999 x 99999 is past the limit"),
        ("a.map", MOVINGAI, r"a.map marks no start or goal: pass start="),
        ("a.pgm", b"P5 3 2 255 \0\0", "a.pgm: not a readable image, or cut off"),
        ("a.pgm", b"P5 12000 12000 255 ", "a.pgm: the image is past the limit"),
        ("a.pgm", b"P5 90000 90000 255 ", "a.pgm: the image is past the limit"),
        ("a.yaml", ROS, "a.yaml: its image .*map.png does not exist"),
        ("a.yaml", ROS[:20], "a.yaml: not valid YAML|a.yaml: a ROS map needs"),
        ("a.yaml", ROS.replace("5e-1", "0,5"), "a.yaml: resolution must be a number"),
        ("a.yaml", ROS + "mode: fuzzy", "a.yaml: mode must be"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        make(map_file=write(tmp_path, name, content))


def test_movingai_letters(tmp_path):
    env = make(map_file=write(tmp_path, "a.map", MOVINGAI), **ENDS)
    assert rows(env) == ["S#.", "#WG"]
    assert rows(make(map_file=tmp_path / "a.map", tiles={"T": "pit", "W": "floor"}, **ENDS)) == ["S#.", "X.G"]
    water = make(map_file=write(tmp_path, "b.map", MOVINGAI.replace("S@G", "WW.")), start=(0, 2), goal=(1, 2))
    assert [water.P[state][action][0][1] for state, action in [(2, 2), (1, 2), (1, 3)]] == [2, 0, 1]
    pond = write(tmp_path, "c.map", "type octile\nheight 1\nwidth 4\nmap\n..WW\n")
    values = planners.solve(make(map_file=pond, start=(0, 0), goal=(0, 2)), 1).values
    assert values.tolist() == [-np.inf, -np.inf, 0, 100]


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I;16"])
def test_images(tmp_path, mode):
    grey = np.array([[250, 20, 200], [100, 255, 255]], np.uint8)
    image = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode, dither=0)
    )
    image.save(tmp_path / "a.png")
    assert rows(make(map_file=tmp_path / "a.png", **ENDS)) == ["S#.", "#.G"]


def test_transparent_pixels_are_floor(tmp_path):
    Image.new("RGBA", (3, 2)).save(tmp_path / "a.png")
    assert rows(make(map_file=tmp_path / "a.png", **ENDS)) == ["S..", "..G"]


@pytest.mark.parametrize(
    ("keys", "pixels"),
    [
        (ROS, [[254, 0, 205], [254, 254, 254]]),
        (ROS.replace("negate: 0", "negate: true"), [[1, 255, 50], [1, 1, 1]]),
        (ROS + "mode: raw", [[0, 100, 255], [101, 0, 0]]),
        (ROS.replace("negate: 0", "negate: 1") + "mode: raw", [[0, 100, 255], [101, 0, 0]]),
    ],
)
def test_ros_occupancy(tmp_path, keys, pixels):
    Image.fromarray(np.dstack([pixels, [[255] * 3, [254, 255, 255]]]).astype(np.uint8)).save(tmp_path / "map.png")
    path = write(tmp_path, "a.yaml", keys)
    assert rows(make(map_file=path, **ENDS)) == ["S##", "#.G"]
    assert rows(make(map_file=path, unknown="free", **ENDS)) == ["S#.", "..G"]


@pytest.mark.parametrize(
    ("name", "open_cell", "counts"),
    [
        ("turtlebot3/map", (170, 190), (795, 7939, 138722)),
        ("depot", (20, 20), (5947, 179481, 0)),
        ("testmap", (0, 1), (29, 71, 0)),
    ],
)
@pytest.mark.filterwarnings("ignore:.*yaw")
def test_real_ros_maps(maps, name, open_cell, counts):
    occupied, closed = (
        (make(map_file=maps / f"ros/{name}.yaml", start=open_cell, goal=open_cell, unknown=unknown).desc == b"#")
        for unknown in ("free", "wall")
    )
    assert (occupied.sum(), (~closed).sum(), (closed & ~occupied).sum()) == counts


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arena", "Berlin_0_256", "maze512-1-0", "random512-10-0"])
def test_published_path_lengths(maps, name):
    """Sturtevant, Benchmarks for Grid-Based Pathfinding, IEEE TCIAIG 4(2), 2012."""
    scenarios = [line.split()[4:] for line in (maps / f"movingai/{name}.map.scen").read_text().splitlines()[1:] if line]
    if name != "arena":
        scenarios = [scenarios[int(i)] for i in np.linspace(0, len(scenarios) - 1, 20)]
    for *ends, length in scenarios:
        x, y, goal_x, goal_y = map(int, ends)
        env = make(
            map_file=maps / f"movingai/{name}.map",
            start=(y, x),
            goal=(goal_y, goal_x),
            moves=8,
            goal_reward=None,
        )
        assert -planners.solve(env, 1).values[env.to_state((y, x))] == pytest.approx(float(length), rel=1e-5)
