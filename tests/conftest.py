import os
import subprocess
import sys
import textwrap
from pathlib import Path

import matplotlib
import pytest

import gridworld_env  # noqa: F401
from planners.runtime.jit import stop_interpreting

stop_interpreting()  # so that even toy models take the compiled path
matplotlib.use("agg")
ROOT = Path(__file__).parents[1]


@pytest.fixture
def maps():
    folder = os.environ.get("GRIDWORLD_MAPS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set GRIDWORLD_MAPS to a folder with the Moving AI and ROS maps")
    return Path(folder)


@pytest.fixture
def stored(maps):
    if not (maps.parent / "stored").is_dir():
        pytest.skip("the files of earlier releases belong in a folder named stored, beside GRIDWORLD_MAPS")
    return maps.parent / "stored"


@pytest.fixture
def python(tmp_path):
    """Runs code in a fresh interpreter, and returns what it printed."""

    def run(code, **variables):
        environment = {**os.environ, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg", **variables}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
