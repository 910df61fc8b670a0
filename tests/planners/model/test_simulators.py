"""Other people's envs: those that do not copy, are not Gymnasium's, move the start, or limit the time."""

import contextlib
import threading

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridworld_env import GridWorldEnv, Metres, maze
from planners import MDP, q_learning
from planners.learning import course
from planners.model.limits import time_limit
from planners.runtime.threads import thread_limit
from tests.worlds import make


class Ladder(gym.Env):
    """Three rungs up to a reward of 1."""

    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.rung = 0
        return 0, {}

    def step(self, action):
        self.rung = (self.rung + 1) * action
        return self.rung, float(self.rung == 3), self.rung == 3, False, {}


class MadeAnew(Ladder, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)


class Forgetful(Ladder):
    def __deepcopy__(self, memo):
        return Forgetful()


class Locked(Ladder):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize("kind", [Ladder, MadeAnew, Forgetful, Locked])
def test_any_deterministic_env_is_a_simulator(kind):
    env = gym.wrappers.TimeLimit(kind(), 50)
    solution = planners.solve(MDP.from_simulator(env, lambda env: env.unwrapped.rung, gamma=0.5))
    assert solution.start_value == pytest.approx(0.25)
    assert planners.rollout(env, solution).rewards == [0, 0, 1]


class NoSeed(Ladder):
    def reset(self):
        return super().reset()


class NoInfo(Ladder):
    def reset(self, **arguments):
        return super().reset()[0]


class FourItems(Ladder):
    def step(self, action):
        return *super().step(action)[:3], {}


class TwoRewards(Ladder):
    def step(self, action):
        return 0, np.zeros(2), False, False, {}


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (NoSeed, "takes seed="),
        (NoInfo, r"returns \(observation, info\)"),
        (FourItems, "truncated"),
        (TwoRewards, "one number"),
    ],
)
def test_what_is_no_gymnasium_env_is_told_what_is_expected(kind, message):
    with pytest.raises(ValueError, match=message):
        MDP.from_simulator(kind(), lambda env: env.rung)
    with pytest.raises(ValueError, match=message):
        planners.rollout(kind(), [1] * 4)


@pytest.mark.parametrize(
    "build", [make, lambda: gym.make("FrozenLake-v1"), lambda: planners.problems.forest().to_env()]
)
def test_a_wrapper_with_its_own_reset_leaves_the_start_unknown(build):
    class StartsElsewhere(gym.Wrapper):
        def reset(self, **arguments):
            super().reset(**arguments)
            self.unwrapped.s = 1
            return 1, {}

    with pytest.raises(ValueError, match="no start distribution"):
        _ = planners.solve(StartsElsewhere(build())).start_value
    solution = planners.solve(MDP.from_env(StartsElsewhere(build()), start=1))
    assert solution.start_value == solution.values[1]
    assert MDP.from_env(gym.wrappers.RecordEpisodeStatistics(build())).initial_state_distrib.sum() == 1


class OwnLimit(gym.wrappers.TimeLimit):
    def step(self, action):
        *outcome, truncated, info = self.env.step(action)
        self._elapsed_steps += 1
        return *outcome, truncated or self._elapsed_steps >= self._max_episode_steps, info


class NamedLimit(gym.wrappers.TimeLimit):
    pass


@pytest.mark.parametrize(
    ("env", "limit"),
    [
        (gym.wrappers.TimeLimit(GridWorldEnv(layout=["S#G"], max_steps=7), 30), 7),
        (gym.wrappers.TimeLimit(GridWorldEnv(layout=["S#G"], max_steps=None), 30), 30),
        (NamedLimit(GridWorldEnv(layout=["S#G"]), 1500), 1500),
        (GridWorldEnv(layout=["S#G"]), 1000),
    ],
)
def test_learners_and_rollouts_meet_the_same_limit(env, limit):
    learned = q_learning(env, episodes=2, checkpoints=0)
    assert (learned.steps.tolist(), learned.truncated.tolist()) == ([limit] * 2, [True] * 2)
    assert len(planners.rollout(env, learned).actions) == limit


def test_a_time_limit_that_counts_for_itself_replaces_the_default():
    env = OwnLimit(GridWorldEnv(layout=["S#G"]), 1500)
    assert len(planners.rollout(env, [0] * 3).actions) == time_limit(env) == 1500


def test_none_is_never():
    settings = {"episodes": 1, "epsilon": 1, "seed": 0, "checkpoints": 0}
    for env, own in ((make(shape=(1, 2000), max_steps=None), {}), (make(shape=(1, 2000)), {"max_steps": None})):
        learned = q_learning(env, **settings, **own)
        assert (learned.steps[0] > 100_000, learned.truncated[0]) == (True, False)
    with pytest.raises(ValueError, match="no episode that gets to state 0 can end"):
        q_learning(planners.problems.forest(), max_steps=None)
    assert not q_learning(make(), max_steps=10**30, checkpoints=0).truncated.any()


def test_the_default_limit_cuts_no_episode_of_the_books_maze():
    runs = [planners.dyna_q(make(preset="dyna-maze"), episodes=1, seed=seed, checkpoints=0) for seed in range(30)]
    assert max(run.steps[0] for run in runs) > 1000
    assert not any(run.truncated.any() for run in runs)


@pytest.mark.parametrize("learn", [q_learning, planners.sarsa, planners.dyna_q, planners.monte_carlo])
def test_a_long_episode_comes_back_to_python_and_goes_on_unchanged(learn, monkeypatch):
    """Only there can Ctrl-C be heard."""
    settings = {"episodes": 3, "max_steps": 500, "seed": 0, "checkpoints": 0}
    whole = learn(planners.problems.forest(), **settings)
    calls = []

    @contextlib.contextmanager
    def counting(*_):
        yield lambda *report: calls.append(report)

    monkeypatch.setattr(course, "_UPDATES_AT_ONCE", 50)
    monkeypatch.setattr(course, "progress_bar", counting)
    in_pieces = learn(planners.problems.forest(), **settings)
    assert len(calls) >= 30
    assert (in_pieces.q.tolist(), in_pieces.returns.tolist()) == (whole.q.tolist(), whole.returns.tolist())


def test_a_reset_builds_nothing_for_each_state(monkeypatch):
    env, world = planners.problems.gambler().to_env(), make()
    planners.solve(world)
    monkeypatch.setattr("planners.model.starts.Starts.distribution", None)
    monkeypatch.setattr(world, "_draw_start", None)
    assert (0 < env.reset(seed=0)[0] < 100, env.reset(options={"start": 7})[0], world.reset()[0]) == (True, 7, 12)
    env.initial_state_distrib = np.arange(101) == 3
    assert env.reset()[0] == 3


def test_a_chosen_start_looks_only_at_the_layouts_that_are_drawn(monkeypatch):
    layouts = [maze((5, 5), seed=seed) for seed in range(40)]
    env, asked = make(random_layout=layouts), []
    has_room = {number for number, layout in enumerate(layouts) if layout[0][1] != "#"}
    drawn = {env.decode(env.reset(seed=seed, options={"start": (0, 1)})[0]).layout for seed in range(400)}
    assert drawn == has_room != set(range(40))
    monkeypatch.setattr("gridworld_env.maps.board.Board.open_cells", lambda *_: asked.append(1) or np.array([0]))
    env.reset(options={"start": (0, 0)})
    assert len(asked) == 1


def test_an_empty_number_of_threads_is_none(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    usual = thread_limit()
    monkeypatch.setenv("NUMBA_NUM_THREADS", "")
    assert thread_limit() == usual


def test_metres_hold_plain_floats():
    assert list(map(type, Metres(np.float32(1), 2))) == [float, float]


def test_an_output_is_written_beside_its_target(tmp_path, monkeypatch):
    """On Windows, a file from a temporary folder would keep that folder's private permissions."""
    env, folders = make(render_mode="rgb_array"), []
    monkeypatch.setattr("pathlib.Path.write_bytes", lambda path, _: folders.append(path.parent) or path.touch())
    planners.rollout(env, planners.solve(env)).save(tmp_path / "a.gif")
    assert (folders, [path.name for path in tmp_path.iterdir()]) == ([tmp_path.resolve()], ["a.gif"])
