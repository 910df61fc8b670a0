import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import planners
from gridworld_env.cli import main
from tests.conftest import ROOT
from tests.worlds import make


def mpiexec(ranks, *arguments):
    launcher = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    command = [launcher, "-n", str(ranks), sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600, stdin=subprocess.DEVNULL)


@pytest.mark.mpi
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_ranks_agree_with_one_process(ranks):
    done = mpiexec(ranks, "-m", "mpi4py", "-m", "tests.planners.distributed.on_ranks")
    assert done.stdout.count("rank passed") == ranks, done.stderr


@pytest.mark.mpi
def test_the_command_line():
    command = ["-m", "gridworld_env", "solve", "--distributed", "--json"]
    result = json.loads(mpiexec(3, *command).stdout)
    assert (result["start_value"], result["steps"]) == (pytest.approx(90.19800998), 6)
    refused = mpiexec(3, *command, "--gamma", "1")
    assert refused.returncode == 2
    assert refused.stderr == "gridworld: a distributed solve needs gamma below 1; pass one, such as gamma=0.99\n"


def test_without_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[mpi\]" mpich'):
        planners.distributed.solve(make())
    assert main(["solve", "--distributed"]) == 2
    assert "pip install" in capsys.readouterr().err


@pytest.mark.mpi
def test_the_manuals_example():
    code = (ROOT / "docs/distributed.md").read_text(encoding="utf-8").split("```py\n")[1].split("```")[0]
    assert "range(45000, 90000) (45000,)" in mpiexec(2, "-c", code).stdout.replace("\n", " ")
