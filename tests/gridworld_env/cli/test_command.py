import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import planners
from gridworld_env import PRESETS
from gridworld_env.drawing import palette
from tests.conftest import ROOT
from tests.worlds import make, newest


def test_the_default_world(gridworld):
    out = gridworld("solve")
    for expected in (
        "Value iteration",
        "Policy iteration",
        "error bound",
        "90.19800998",
        "→ → → G",
        "6 steps, total reward 95",
    ):
        assert expected in out


@pytest.mark.slow
def test_python_dash_m(python):
    assert "90.19800998" in python(
        "import runpy, sys; sys.argv[1:] = ['solve']; runpy.run_module('gridworld_env', run_name='__main__')"
    )


@pytest.mark.parametrize("method", ["vi", "pi", "mpi", "auto", "value_iteration"])
def test_json(gridworld, method):
    result = gridworld(f"solve --json --method {method} --start 0,0 --goal 3,3 --gamma 1 --moves 8 --goal-reward none")
    assert result["start_value"] == pytest.approx(-4 - 2**0.5)
    assert (result["steps"], result["reached_goal"], result["error_bound"] <= 1e-6) == (5, True, True)


def test_presets(gridworld):
    assert [line.split()[0] for line in gridworld("presets").splitlines()] == list(PRESETS)
    result = gridworld("solve --preset aima-4x3 --json")
    assert (result["gamma"], round(result["start_value"], 3), result["reached_goal"]) == (1, 0.705, True)


@pytest.mark.parametrize(
    ("layout", "options", "reason"),
    [
        ("S#G", "--gamma 1", "walled off"),
        ("XS#G", "--gamma 1", "walled off"),
        ("S....G", "--max-steps 2", "out of steps after 2; with no limit the policy arrives 100.0%"),
        ("XS" + "." * 300 + "G", "--gamma 1", "a pit was cheaper than the walk"),
        ("S..G", "--step-reward 5", "not finishing pays more"),
        ("XXXXXX\nS....G\nXXXXXX", "--slip 0.6 --step-reward 0 --pit-reward 0", "slipped into a pit"),
        ("S..", "", "no goal"),
    ],
)
def test_it_says_why_no_goal_was_reached(gridworld, layout, options, reason):
    assert reason in gridworld(f"solve map.txt {options}", layout)
    assert gridworld(f"solve map.txt --json {options}")["reached_goal"] is False


@pytest.mark.parametrize("name", ["Taxi", "CliffWalking"])
def test_other_envs(gridworld, name):
    assert gridworld(f"solve --env {newest(name)} --json")["reached_goal"]


@pytest.mark.slow
def test_files(gridworld, tmp_path):
    gridworld("solve --gif a.gif --plot a.png --html a.html --out a.npz")
    gridworld("solve --method pi --html b.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.gif", "a.html", "a.npz", "a.png", "b.html"]
    with np.load("a.npz", allow_pickle=False) as saved, Image.open("a.gif") as gif:
        assert all(saved[name].dtype != object for name in saved)
        assert (saved["values"][12], saved["policy"].shape, gif.n_frames) == (
            pytest.approx(90.19800998),
            (16,),
            7,
        )


def test_a_failed_write_leaves_the_old_file(gridworld, tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "a.npz").write_text("old")
    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    assert "No space" in gridworld("solve --out a.npz", status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("solve nowhere.txt", "nowhere.txt: No such file"),
        ("solve .", "Is a directory"),
        ("solve --start 1", "expected ROW,COL"),
        ("solve --start 1,1", "in a wall"),
        ("solve --start -1,0", "off the map"),
        ("solve cliff", "--preset cliff"),
        ("solve --gamma 2", "gamma must be"),
        ("solve --slip nan", "slip must be"),
        ("solve --moves 5", "moves must be"),
        ("solve --method magic", "invalid choice"),
        ("solve --preset teleport-5x5 --gamma 1", "unbounded"),
        ("solve --tol 1e-30", "finer than float64"),
        ("solve --env Nope-v0", "Nope"),
        ("solve --env CartPole-v1", "no transition table P"),
        ("solve --env FrozenLake-v1 --slip 0.1", "--slip works only"),
        ("solve nowhere.txt --gif missing/a.gif", "cannot write in"),
        ("solve --plot a.txt", "must end in .png"),
        ("solve map.png --plot map.png", "would overwrite the map"),
    ],
)
def test_a_mistake_is_one_line(gridworld, command, message):
    [line] = gridworld(command, status=2).splitlines()
    assert message in line


@pytest.mark.slow
def test_real_maps(gridworld, maps):
    field = str(maps / "movingai/random512-10-0.map")
    options = "--start 0,0 --goal 511,511 --slip 0.2 --gamma 0.999 --gif a.gif"
    out = gridworld(["solve", field, *options.split()])
    assert "reached the goal" in out
    assert len(out.splitlines()) < 10
    with Image.open("a.gif") as gif:
        assert (gif.size, 100 < gif.n_frames <= 200) == ((512, 512), True)
    assert gridworld(["solve", str(maps / "ros/depot.yaml"), "--start", "20,20", "--goal", "280,580", "--json"])[
        "reached_goal"
    ]


def test_importing_the_command_leaves_the_process_alone(python):
    program = "import sys; sys.argv[0] = 'gridworld'; import gridworld_env.cli; print(sys.excepthook.__module__)"
    assert python(program) == "sys\n"


def test_ctrl_c_ends_the_command_quietly(tmp_path):
    program = (
        "import signal, gymnasium; from gridworld_env.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "gymnasium.make = lambda *_, **__: signal.raise_signal(signal.SIGINT); main(['solve'])"
    )
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=variables, capture_output=True)
    assert done.returncode != 0
    assert done.stderr == b""


def test_keys_coins_and_a_heading(gridworld):
    result = gridworld(
        "solve map.txt --heading --coin-reward 7 --gamma 1 --json --plot a.png --gif a.gif", "S$K\n.#D\n.#G"
    )
    assert (result["states"], result["start_value"], result["reached_goal"]) == (9 * 4 * 4, pytest.approx(104), True)
    assert "→ → ↷ ↓ ↓" in gridworld("solve map.txt --heading")


def test_a_small_world_gets_the_books_iterations(gridworld):
    counts = [method["iterations"] for method in gridworld("solve --json")["methods"]]
    assert counts[0] == 7  # a sweep for each step of the longest way, and one that changes nothing
    assert counts[1] == planners.policy_iteration(make(), initial_policy=[0] * 16).iterations > 2
    sweeps = planners.value_iteration(make(preset="frozen-lake-4x4"), sweep="synchronous").iterations
    assert gridworld("solve --env FrozenLake-v1 --method vi --json")["methods"][0]["iterations"] == sweeps


@pytest.mark.slow
@pytest.mark.parametrize("name", ["FrozenLake", "CliffWalking"])
def test_plots_of_gymnasiums_own_grids(gridworld, name, tmp_path):
    gridworld(f"solve --env {newest(name)} --plot plot.png")
    with Image.open(tmp_path / "plot.png") as image:
        colours = set(map(tuple, np.asarray(image.convert("RGB")).reshape(-1, 3).tolist()))
    assert {palette.KINDS["goal"], palette.KINDS["pit"], palette.TRAIL} <= colours
