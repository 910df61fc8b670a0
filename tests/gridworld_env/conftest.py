import json

import numpy as np
import pytest
from matplotlib import pyplot

from gridworld_env.cli import main
from tests.gridworld_env.helpers import ros


@pytest.fixture
def gridworld(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, layout=None, status=0):
        if layout:
            (tmp_path / "map.txt").write_text(layout)
        assert main(command.split() if isinstance(command, str) else command) == status
        out, err = capsys.readouterr()
        assert not (out if status == 2 else [line for line in err.splitlines() if "warning:" not in line])
        return json.loads(out) if "--json" in command else out or err

    return run


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def room(tmp_path):
    """5 m by 3, with a pillar at (2, 4) and unknown space at (5, 9)."""
    pixels = np.full((6, 10), 254)
    pixels[2, 4], pixels[5, 9] = 0, 205
    return ros(tmp_path, pixels)
