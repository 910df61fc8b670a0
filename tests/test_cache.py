"""The cache of compiled code never changes an answer or stops a solve."""

import shutil

import pytest

from tests.conftest import ROOT

PROGRAM = """
    import gridworld_env, planners
    planners.runtime.jit.stop_interpreting()
    {before}
    print(gridworld_env.maze((1, 3)), planners.bellman_backup([[[(1.0, 0, 3.0, False)]]], [4.0], 0.5))
"""
EXPECTED = "['S.G'] [5.]\n"


@pytest.mark.slow
def test_cut_off_files(python, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert python(PROGRAM.format(before=""), **cache) == EXPECTED
    files = (
        sorted(tmp_path.rglob("*.nbc"))[::2] + sorted(tmp_path.rglob("*.nbi"))[1::2] + list(tmp_path.rglob("*carve*"))
    )
    for file in files:
        file.write_bytes(file.read_bytes()[:100])
    assert python(PROGRAM.format(before=""), **cache) == EXPECTED
    assert len(files) > 4
    assert min(file.stat().st_size for file in files) > 100


@pytest.mark.slow
def test_a_full_disk(python, tmp_path):
    pytest.importorskip("resource")
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert python(PROGRAM.format(before=no_room), **variables) == EXPECTED
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
def test_an_upgrade_that_leaves_a_kernels_own_file_alone(python, tmp_path):
    shutil.copytree(ROOT / "gridworld_env", tmp_path / "gridworld_env", ignore=shutil.ignore_patterns("__pycache__"))
    program = "import gridworld_env; print(gridworld_env.maze((1, 5)))"
    tiles = tmp_path / "gridworld_env/tiles/codes.py"
    assert python(program, PYTHONDONTWRITEBYTECODE="1") == "['S...G']\n"
    tiles.write_text(tiles.read_text(encoding="utf-8").replace('b".#SGX"', 'b"F#SGX"'), encoding="utf-8")
    assert python(program, PYTHONDONTWRITEBYTECODE="1") == "['SFFFG']\n"


@pytest.mark.slow
def test_a_numba_whose_private_cache_class_has_changed(python, tmp_path):
    hidden = "import numba.core.caching; numba.core.caching.FunctionCache = object"
    assert python(PROGRAM.format(before=hidden), NUMBA_CACHE_DIR=str(tmp_path / "cache")) == EXPECTED
    assert not list(tmp_path.rglob("*.nbc"))
