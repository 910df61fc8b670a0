"""What users stored with earlier releases opens whole."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridworld_env import Metres, load_plan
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


def test_the_results_of_the_second_format(stored):
    results = pickle.loads((stored / "results-0b2d415.pickle").read_bytes())
    assert (results["solution"].action("low"), results["plan"].value("high")) == ("recharge", pytest.approx(10.17))
    assert results["average"].gain == pytest.approx(3.076923, abs=1e-6)
    for name, result in (results | pickle.loads(pickle.dumps(results))).items():
        if hasattr(result, "value"):
            assert np.isfinite([result.value(result.states[0]), result.start_value]).all(), name
        assert repr(result)


def test_a_spec_of_the_second_format(stored):
    env = gym.make(gym.envs.registration.EnvSpec.from_json((stored / "spec-0b2d415.json").read_text()))
    assert planners.solve(env).start_value == pytest.approx(90.933465, abs=1e-6)


def test_the_plans_of_the_second_format(stored):
    room, door = (load_plan(stored / f"{name}-0b2d415.npz") for name in ("room", "door-key"))
    assert room.moves[room.action_at(Metres(2, 2))] == "R"
    assert (len(door.actions), door.values[door.states[0]]) == (19, pytest.approx(66.902752, abs=1e-6))
