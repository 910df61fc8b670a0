"""Costs from files, and numbers that could be costs."""

import numpy as np
import pytest

import planners
from tests.gridworld_env.helpers import step_costs
from tests.worlds import make

COSTS = [[1, 9, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "text",
    [
        "192\n345\n",
        "1,9,2\n3,4,5",
        "\ufeff1;9;2;\r\n3;4;5;\r\n\r\n",
        " 1  9.0 2\n 3 4e0  5\n",
        "1\t9\t2\n3\t4\t5",
        ",0,1,2\n0,1,9,2\n1,3,4,5\n",
        '"1","9","2"\n"3","4","5"',
        "# The costs of the terrain\n1.000e+00 9.000e+00 2.000e+00\n3.000e+00 4.000e+00 5.000e+00\n",
        None,
    ],
)
def test_a_file_of_costs_gives_the_map_its_shape(tmp_path, text):
    path = tmp_path / ("costs.npy" if text is None else "costs.txt")
    if text is None:
        np.save(path, np.array(COSTS, np.uint8))
    else:
        path.write_bytes(text.encode())
    env = make(costs=path, objective="auto")
    assert (env.desc.tobytes(), env.gamma, step_costs(env).tolist()) == (b"..GS..", 1, COSTS)
    assert (step_costs(make(layout=["S..", "..G"], costs=str(path), goal_reward=None)) == COSTS).all()


@pytest.mark.parametrize("text", ["1 inf 1\n1 1 1", "1,Inf,1\n1,1,1", "1#1\n111"])
def test_inf_is_a_wall(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    for costs in tmp_path / "a.txt", [[1, np.inf, 1], [1, 1, 1]], np.ma.masked_equal([[1, -99, 1], [1, 1, 1]], -99):
        assert make(costs=costs).desc.tobytes() == b".#GS.."


def test_a_table_may_hold_many_different_costs(tmp_path):
    costs = np.random.default_rng(0).uniform(1, 2, (30, 30))
    np.savetxt(tmp_path / "a.csv", costs, delimiter=",")
    assert (step_costs(make(costs=tmp_path / "a.csv", objective="route")) == costs).all()


def test_a_number_beside_a_goal_is_refused_with_advice_that_works(gridworld):
    message = gridworld("solve map.txt --strict", ".,5,.\nS,5,G", status=2)
    assert "row 0, column 1 holds 5" in message
    assert "--costs" in message
    assert gridworld("solve --costs map.txt --json")["start_value"] == -6
    assert gridworld(f"solve map.txt {message.split()[-1]} --json")["total_reward"] == 4
    with pytest.raises(ValueError, match="beside a goal"):
        make(layout=[["S", ".", 5, "."]], goal=(0, 3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,x", "line 2: row 1, column 1 holds 'x'"),
        ("1,,2\n3,4,5", "row 0, column 1 holds nothing"),
        ("1,2\n3", "has 1 cells"),
        ("1 -9999\n3 4", "[0, 1] is -9999; a cost must be at least 0"),
        ("1 nan\n3 4", "[0, 1] is nan"),
        ("1,2\ninf,4", "a cost of inf covers the start"),
        ("1,5;2,5\n3,5;4,5", "holds '1,5'"),
        ("\n", "has no rows"),
    ],
)
def test_a_bad_cost_gets_one_line_and_no_output(gridworld, tmp_path, text, message):
    said = gridworld("solve --costs map.txt --path a.csv --out a.npz", text, status=2)
    assert message in said
    assert said.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["map.txt"]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([1, 2], r"not of shape \(2,\)"),
        ([[1, 2], [3]], "its rows differ in length"),
        ([["a", "b"]], "must be a 2-D array of numbers"),
        ([[1, -1]], "must be at least 0"),
        ("costs.png", "pixels have no fixed cost"),
    ],
)
def test_bad_costs(costs, message):
    with pytest.raises(ValueError, match=message):
        make(costs=costs, objective="route")


def test_an_array_that_fits_the_default_world_keeps_it():
    assert planners.solve(make(costs=np.ones((4, 4)), gamma=0.99)).start_value == planners.solve(make()).start_value


@pytest.mark.parametrize(
    "rows", [["#####", "#S #G", "#    ", "#####"], ["  #####  ", "  #S #G  ", "      #  ", "  #####  ", ""]]
)
def test_blanks_at_the_side_are_cells_where_the_rows_are_equally_long(rows):
    expected = [row[rows[0].index("#") :][:5].replace(" ", ".") for row in rows[:4]]
    assert [row.tobytes().decode() for row in make(layout=rows).desc] == expected
