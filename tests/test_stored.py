"""What users stored with earlier releases opens whole."""

import pickle

import numpy as np
import pytest

import planners
from gridworld_env import load_plan
from gridworld_env.cli import main
from tests.worlds import make


@pytest.mark.parametrize(
    ("name", "world", "state", "value"),
    [("cliff", ["--preset", "cliff"], 36, -13), ("lake", ["--env", "FrozenLake-v1"], 0, 0.542026)],
)
def test_the_arrays_of_out(stored, tmp_path, name, world, state, value):
    assert main(["solve", *world, "--out", str(tmp_path / "today.npz")]) == 0
    with np.load(stored / f"{name}-9556fa3.npz") as old, np.load(tmp_path / "today.npz") as new:
        assert old["values"][state] == pytest.approx(value, abs=1e-6)
        assert old["q"] == pytest.approx(new["q"], abs=2e-6)
        for key in old:
            assert (old[key].dtype, old[key].ndim) == (new[key].dtype, new[key].ndim)


def test_a_pickled_solution(stored):
    old, new = pickle.loads((stored / "solution-9556fa3.pickle").read_bytes()), planners.solve(make())
    assert old.values[12] == pytest.approx(90.198010, abs=1e-6)
    assert old.q == pytest.approx(new.q, abs=2e-6)
    assert (old.optimal_actions == new.optimal_actions).all()
    assert (old.history.values.shape, old.history.policies.shape, old.stats) == ((8, 16), (8, 16), None)
    assert planners.rollout(make(), old).total_reward == 95
    assert repr(pickle.loads(pickle.dumps(old))) == repr(old)


def test_load_plan_opens_the_first_format(stored):
    cliff, lake = (load_plan(stored / f"{name}-9556fa3.npz") for name in ("cliff", "lake"))
    assert (cliff.values[36], lake.values[0], cliff.format_version) == (-13, pytest.approx(0.542026, abs=1e-6), 1)
    assert (cliff.moves[cliff.action_at((2, 0))], cliff.q.shape, len(lake.rewards)) == ("R", (48, 4), 54)
    with pytest.raises(ValueError, match="episode is over"):
        cliff.action_at((3, 11))
    with pytest.raises(ValueError, match="not for a grid"):
        lake.action_at((0, 0))
