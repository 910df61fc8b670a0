import json

import pytest

from gridworld_env.cli import main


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
