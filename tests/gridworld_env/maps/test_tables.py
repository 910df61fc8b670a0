"""Tables of cells, as people save them."""

import io
import re
import shlex

import numpy as np
import pytest

import planners
from gridworld_env import Tile
from gridworld_env.cli import main
from tests.gridworld_env.helpers import ENDS, rows, write
from tests.worlds import make

WALLS = np.array([[0, 1, 0], [1, 0, 0]])


@pytest.mark.parametrize("separator", ["", ",", ", ", ";", "\t", " ", "  "])
@pytest.mark.parametrize("above", ["", "# My maze, second draft\n", "Level one\n\n"])
@pytest.mark.parametrize("table", [["010", "100"], ["S#.", "#.G"], ["S10", "10G"]])
def test_packed_or_separated(tmp_path, separator, above, table):
    text = above + "".join(separator.join(row) + "\r\n" for row in table)
    assert rows(make(map_file=write(tmp_path, "a.txt", text), **ENDS)) == ["S#.", "#.G"]


@pytest.mark.parametrize(
    "text",
    [
        '"0","1","0"\n"1","0","0"',
        "0,1,0,\n1,0,0,\n,,,\n",
        "Depot,,,\n,,,\n,0,1,0\n,1,0,0",
        "sep=;\n0;255;0\n255;0;0",
        "0.0e+00 1.0e+00 0.0e+00\n1.0e+00 0.0e+00 0.0e+00",
        "S,#,\n#,,G",
        "S# \n# G",
        ",0,1,2\n0,S,#,.\n1,#,.,G",
        "FALSE,TRUE,FALSE\nTRUE,FALSE,FALSE",
        "left,middle,right\n0,1,0\n1,0,0",
        "A map\n0 1 0\n1 0 0",
    ],
)
def test_as_spreadsheets_and_numpy_write_them(tmp_path, text):
    tiles = {" ": "floor"} if text.startswith("S# ") else {}  # else the first row's last space is padding
    assert rows(make(map_file=write(tmp_path, "a.csv", text), tiles=tiles, **ENDS)) == ["S#.", "#.G"]


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, float, str])
def test_npy(tmp_path, dtype):
    np.save(tmp_path / "a.npy", WALLS.astype(dtype))
    assert rows(make(map_file=tmp_path / "a.npy", **ENDS)) == ["S#.", "#.G"]
    with pytest.raises(ValueError, match=r"b\.npy: not a readable"):
        make(map_file=write(tmp_path, "b.npy", (tmp_path / "a.npy").read_bytes()[:-1]))


def test_a_space_is_floor_where_nothing_else_is():
    assert rows(make(layout="#####\n#S  #\n# # #\n#  G#")) == ["#####", "#S..#", "#.#.#", "#..G#"]


def test_any_printable_letter():
    tiles = {"█": Tile(blocked=True), " ": Tile(), "←": Tile(one_way="L"), "é": {"teleport": "ü"}}
    env = make(layout=[" S←█ü", "é █ G"], tiles=tiles, render_mode="ansi")
    plain = make(layout=[".S<#u", "e.#.G"], tiles={"<": "left", "e": Tile(teleport="u")})
    worlds = (env, tiles), (plain, {"<": "left", "e": Tile(teleport="u")})
    assert env.P == plain.P
    assert rows(make(layout=["S%G"], tiles={"%": "wall"})) == ["S#G"]
    assert env.render() == " @←█ü\né █ G\n"
    assert make(layout=env.desc, tiles=tiles).P == env.P
    images = (make(layout=each.desc, tiles=own, observation="image").reset()[0] for each, own in worlds)
    assert np.array_equal(*images)


def test_numbers_among_letters_are_exits():
    layout = [[" ", " ", " ", +1], [" ", "#", " ", -1], ["S", " ", " ", " "]]
    assert make(preset="book-grid", layout=layout).P == make(preset="book-grid").P
    assert planners.solve(make(layout=[[-0.5, "S", " ", 10]]), 1).values[:4] == pytest.approx([-0.5, 8, 9, 10])


def test_named_numbers():
    layout, names = np.array([[0, 0, 1], [0, 3, 2]]), {2: "goal", 3: "start"}
    assert rows(make(layout=layout, tiles=names)) == rows(make(layout="001\n032", tiles=names)) == ["..#", ".SG"]
    with pytest.raises(ValueError, match="holds 3"):
        make(layout=layout, tiles={2: "goal"})


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ([["S.", "#G"], ["S#", ".G"]], "a list of maps, pass it as random_layout="),
        (np.zeros((2, 3, 3)), "as random_layout="),
        (np.array([[0, 0, 1], [0, 3, 2]]), "row 1, column 1 holds 3, which may be a wall.* or a code"),
        ([["S", 1, "G"]], "may be an exit that pays it, or a code"),
        ([["S", ".", 0, 1]], "may be an exit that pays it, or a code"),
        ("0,1\n,0", "line 2: row 1, column 0 has the unknown letter ' '"),
        ([[0, np.nan]], "column 1 holds 'nan'"),
        ("NaN,0\n0,1\n0,0", "line 1: row 0, column 0 holds 'NaN'"),
        ("#VALUE! 0\n0 1\n0 0", "line 1: row 0 has"),
        ("1,1,1,1\n1,S,,1\n1,,G,1", "may be an exit that pays it, or a code"),
        ("0,1,2,3\nS,.,.,.\n.,#,.,G", "may number the columns or may be cells"),
        ("S,#,G\n,,\n", "may be floor or padding"),
        ("S #G\n    \n", "may be floor or padding"),
        ("wall,wall,wall\nS,.,G\n.,.,.", "row 0, column 0 holds 'wall'"),
        ("Floor 1\n0 0\n0 1", "If that line is a title"),
        ("S G", "may be floor or may separate"),
        ("3 3\nS...\n....\n...G", "line 1: row 0 has 3 cells, but row 1 has 4"),
        ("version 1\n0\ta.map\t9\t9\t1\t2\t3\t4\t2.8", None),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, layout, message):
    given = {"layout": layout} if message else {"map_file": write(tmp_path, "a.scen", layout)}
    with pytest.raises(ValueError, match=message or "scenarios.* a.map with the start at 2,1 and the goal at 4,3"):
        make(**given)


@pytest.mark.parametrize(
    "text", ["+-+-+\n|S G|\n+-+-+", "█████\n█S G█\n█████", "%%%%\n%S.%\n%.G%", "S G", "S. G", "0,7,1\n0,0,0"]
)
def test_following_the_advice_on_letters(capsys, monkeypatch, text):
    arguments = ["solve", "-"]
    for _ in range(4):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        if main(arguments) == 0:
            break
        arguments += shlex.split(re.search(r"--letters[= ]('.*?'|\S+)", capsys.readouterr().err)[0])
    assert len(arguments) > 2
    assert "Start value" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "tiles", "expected"),
    [
        ("S,#,G\n,,\n", {" ": "floor"}, ["S#G", "..."]),
        ("S #G\n    \n", {" ": "floor"}, ["S.#G", "...."]),
        ("S\t\t\n\t#\t\n\t\tG\n", {}, ["S..", ".#.", "..G"]),
        (",,,,,\n,#,#,#,#,\n,#,S,,#,\n,#,#,#,#,\n", {}, ["####", "#S.#", "####"]),
        ("Level 1\nS.....G\n.#.....", {}, ["S.....G", ".#....."]),
        ("110\n101", {1: "floor"}, ["..#", ".#."]),
        ("S10\n11G", {0: "wall"}, ["S.#", "..G"]),
    ],
)
def test_blank_cells_titles_and_inverted_masks(text, tiles, expected):
    assert rows(make(layout=text, tiles=tiles)) == expected
