"""Other people's code, run for real. Each test needs its library: pytest -m clients -k NAME."""

import pickle
import re

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridworld_env import GridWorldVectorEnv, Tile
from tests.conftest import ROOT
from tests.test_examples import run_script
from tests.worlds import make

pytestmark = [pytest.mark.clients, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
WORLDS = pytest.mark.parametrize("preset", ["obstacle-3x4", "book-grid", "teleport-5x5", "frozen-lake-8x8"])


@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image"])
def test_sb3_checker(observation):
    from stable_baselines3.common.env_checker import check_env

    check_env(make(observation=observation, slip=0.1))


@pytest.mark.filterwarnings("ignore:.*unconventional shape")  # its advice on a view, which is neither flat nor an image
@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image", "view"])
@pytest.mark.parametrize("preset", ["door-key", "coins", "four-rooms-goals"])
def test_sb3_checker_on_layers(preset, observation):
    from stable_baselines3.common.env_checker import check_env

    check_env(make(preset=preset, observation=observation))


def test_sb3_cnn_and_monitor():
    from stable_baselines3 import PPO
    from stable_baselines3.common.monitor import Monitor

    env = Monitor(make(layout=["S.G"], observation="image"))
    agent = PPO("CnnPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
    policy, _ = agent.predict(env.unwrapped.observations(), deterministic=True)
    assert (planners.regret(env, policy)[1] == 0) == (policy[1] == 3)


def test_sb3_dqn_reaches_zero_regret(tmp_path):
    assert run_script(tmp_path, "dqn_regret").endswith("steps: 0\n")


@WORLDS
def test_quantecon(preset):
    from quantecon.markov import DiscreteDP

    env = make(preset=preset)
    T, R = planners.MDP.from_env(env).to_arrays()
    theirs = DiscreteDP(R.ravel(), T, env.gamma, *np.divmod(np.arange(R.size), env.nA)).solve(
        "vi", epsilon=1e-8, max_iter=9999
    )
    assert planners.solve(env).values == pytest.approx(theirs.v, abs=1e-6)


@WORLDS
def test_bettermdptools(preset):
    from bettermdptools.algorithms.planner import Planner

    env = make(preset=preset)
    theirs, _, _ = Planner(env.P).value_iteration(env.gamma, n_iters=5000, dtype=np.float64)
    assert planners.solve(env).values == pytest.approx(theirs, abs=1e-6)


def test_bettermdptools_blackjack_has_its_model_on_a_wrapper():
    from bettermdptools.algorithms.planner import Planner
    from bettermdptools.envs.blackjack_wrapper import BlackjackWrapper

    env = BlackjackWrapper(gym.make("Blackjack-v1"))
    solution, (theirs, _, _) = planners.solve(env, 0.99), Planner(env.P).value_iteration(0.99, dtype=np.float64)
    assert solution.values == pytest.approx(theirs, abs=1e-6)
    episode = planners.rollout(env, solution, seed=0)
    assert episode.terminated
    assert episode.states[0] == env.reset(seed=0)[0]


def test_pygame_frames_of_another_env(tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make("FrozenLake-v1", is_slippery=False, render_mode="rgb_array")
    planners.rollout(env, planners.solve(env).policy).save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 7


def test_moviepy_records_a_video(tmp_path):
    from moviepy import VideoFileClip

    env = gym.wrappers.RecordVideo(make(render_mode="rgb_array"), str(tmp_path / "videos"), lambda episode: True)
    planners.rollout(env, planners.solve(env).policy)
    env.close()
    with VideoFileClip(next((tmp_path / "videos").glob("*.mp4"))) as clip:
        assert (clip.size, clip.duration) == ([256, 256], 7 / 4)


def test_torchrl():
    from torchrl.envs import GymEnv

    env = GymEnv("GridWorld-v0", categorical_action_encoding=True)
    best = planners.solve(make()).policy.tolist()
    assert env.rollout(20, lambda observation: observation.new_tensor(best[observation]))["next", "reward"].sum() == 95


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_records_and_recovers(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = make(layout=["S~A#aG"], tiles={"~": Tile(step_reward=-5, slip=(0, 0, 0)), "A": Tile(teleport="a")})
    collector = minari.DataCollector(env, record_infos=True)
    collector.reset(options={"minari_autoseed": False})
    for _ in range(3):
        collector.step(np.int64(3))
    dataset = collector.create_dataset("corridor-v0")
    assert dataset[0].infos["is_success"].tolist() == [False, False, False, True]
    assert dataset.recover_environment().P == env.P


@pytest.mark.filterwarnings("ignore::UserWarning")  # that the model is no JSON, and that the data have no author
def test_minari_records_any_model(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    collector = minari.DataCollector(planners.problems.forest().to_env(max_steps=3))
    collector.reset(seed=0)
    for _ in range(3):
        collector.step(np.int64(1))
    assert collector.create_dataset("forest-v0")[0].truncations.tolist() == [False, False, True]


@pytest.mark.filterwarnings("ignore:.*matplotlib is not installed")  # how Gymnasium reports a missing display
def test_pygame_arrow_keys(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame
    from gymnasium.utils.play import play

    def press(key, kind=pygame.KEYDOWN):
        return pygame.event.Event(kind, key=key)

    events = [[press(pygame.K_RIGHT)], [press(pygame.K_UP)], [press(pygame.K_RIGHT, pygame.KEYUP)]]
    remaining, actions = iter([*events, [pygame.event.Event(pygame.QUIT)]]), []
    monkeypatch.setattr(pygame.event, "get", lambda: next(remaining))
    env = make(shape=(9, 9), moves=8, render_mode="rgb_array")
    play(env, fps=1000, callback=lambda before, after, action, *_: actions.append(env.moves[action]))
    assert actions[-3:] == ["R", "UR", "U"]


@pytest.mark.parametrize("name", ["DoorKey-5x5", "DoorKey-6x6", "LavaGapS7", "FourRooms"])
def test_minigrid_by_the_manuals_recipe(name):
    page = (ROOT / "docs/your-own-model.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1].replace("DoorKey-5x5", name), names)
    env = gym.make(f"MiniGrid-{name}-v0")
    env.reset(seed=0)
    fewest = fewest_minigrid_steps(env.unwrapped)
    episode = planners.rollout(env, pickle.loads(pickle.dumps(planners.solve(names["mdp"]))))
    assert episode.total_reward == pytest.approx(1 - 0.9 * fewest / env.unwrapped.max_steps)
    if name == "DoorKey-5x5":
        assert planners.solve(planners.MDP.from_simulator(names["env"], names["key"])).start_value == pytest.approx(
            0.99 ** (fewest - 1)
        )
        with pytest.raises(ValueError, match="step count"):
            planners.MDP.from_simulator(env, names["key"])
        with pytest.raises(ValueError, match="key misses"):
            planners.MDP.from_simulator(names["env"], lambda env: names["key"](env)[:2])


def fewest_minigrid_steps(world):
    """Breadth-first search by Minigrid's rules, written out. Stage 1 is holding the key, and 2 the door open."""
    steps = {(*world.agent_pos, world.agent_dir, 0): 0}
    for state in (queue := list(steps)):
        x, y, facing, stage = state
        ahead = x + (1, 0, -1, 0)[facing], y + (0, 1, 0, -1)[facing]
        kind = getattr(world.grid.get(*ahead), "type", None)
        if kind == "goal":
            return steps[state] + 1
        options = [(x, y, (facing + turn) % 4, stage) for turn in (1, 3)]
        options += [(x, y, facing, stage + 1)] * ((kind, stage) in (("key", 0), ("door", 1)))
        options += [(*ahead, facing, stage)] * (stage >= {None: 0, "key": 1, "door": 2}.get(kind, 3))
        for option in set(options) - steps.keys():
            steps[option] = steps[state] + 1
            queue.append(option)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("settings", [{}, {"S": 40, "r1": 9, "r2": 30, "p": 0.03}])
def test_pymdptoolbox_forest(settings):
    from mdptoolbox import example, mdp

    theirs = mdp.PolicyIteration(*example.forest(**settings), 0.9)
    theirs.run()
    read = (planners.MDP.from_mdptoolbox(*example.forest(**settings, is_sparse=form)) for form in (False, True))
    for model in (planners.problems.forest(**settings), *read):
        solution = planners.solve(model, 0.9)
        assert (solution.values, tuple(solution.policy)) == (pytest.approx(theirs.V), theirs.policy)


def test_quantecon_pairs():
    from quantecon.markov import random_discrete_dp

    theirs = random_discrete_dp(30, 4, 0.9, k=5, sa_pair=True, sparse=True, random_state=0)
    mdp = planners.MDP.from_pairs(theirs.Q, theirs.R, theirs.s_indices, theirs.a_indices, gamma=theirs.beta)
    assert planners.solve(mdp).values == pytest.approx(theirs.solve().v, abs=1e-6)


def test_sb3_checks_any_model():
    from stable_baselines3.common.env_checker import check_env

    check_env(planners.problems.gambler().to_env())


def test_quantecon_as_the_manual_calls_it(python):
    (example,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/learning.md").read_text(encoding="utf-8"), re.DOTALL)
    assert float(python(example)) == pytest.approx(90.19801)


def run_the_example_of_many_envs(library):
    blocks = re.findall(r"```py\n(.*?)```", (ROOT / "docs/jax.md").read_text(encoding="utf-8"), re.DOTALL)
    (example,) = [block for block in blocks if f"from {library}" in block]
    names = {}
    exec(example, names)
    return names


def test_sb3_takes_many_envs_as_the_manual_says():
    names = run_the_example_of_many_envs("stable_baselines3")
    assert names["envs"].get_attr("nS") == [170] * 16
    assert names["agent"].num_timesteps == 2048
    with pytest.raises(ValueError, match="not a Gymnasium environment"):
        names["PPO"]("MlpPolicy", gym.make_vec("GridWorld-v0", 2))


def test_rllib_takes_many_envs_as_the_manual_says(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_AUTO_CONNECT", "0")  # sampling needs no cluster, so none may start
    names = run_the_example_of_many_envs("ray.rllib")
    envs = names["runner"].env.unwrapped
    assert isinstance(envs, GridWorldVectorEnv)
    assert envs.num_envs == 16
    assert sum(map(len, names["episodes"])) >= 2048
    P = make(preset="four-rooms").P
    for episode in names["episodes"]:
        states = np.argmax(episode.get_observations(), axis=1)
        for state, action, successor in zip(states, episode.get_actions(), states[1:], strict=False):
            assert successor in [entry[1] for entry in P[state][action]]
