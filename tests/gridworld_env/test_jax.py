"""The JAX env against the Gymnasium one. These need the extra [jax] and rejax: pytest -m jax."""

import copy
import pickle
from collections import Counter

import numpy as np
import pytest

import gridworld_env
import planners
from gridworld_env import PRESETS
from tests.gridworld_env.helpers import BUSY, EVERYTHING, LEFT, RIGHT
from tests.worlds import distribution

pytestmark = [pytest.mark.jax, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
WORLDS = {
    "certain": {},
    "busy": BUSY,
    "everything": EVERYTHING,
    "uneven starts": {"random_layout": [["S..G"], ["SSSG"]]},
    "cliff onto the goal": {"layout": ["SC."], "random_goal": [(0, 0), (0, 2)]},
    "tiles that slip": {
        "layout": ["S~.", "~.G"],
        "tiles": {"~": {"slip": (0.5, 0, 0.25)}},
        "moves": ["U", "R", "STAY"],
    },
    **{name: {"preset": name} for name in ("four-rooms", "windy-king", "teleport-5x5", "door-key", "frozen-lake-4x4")},
}


@pytest.fixture(autouse=True, scope="module")
def _import_jax():
    """Only once a test is to run, since a plain pytest collects this file too."""
    global jax
    import jax


def make(**arguments):
    return gridworld_env.jax.make(**{"legacy_step": False} | arguments)


def keys(n):
    return jax.random.split(jax.random.key(0), n)


def step_from(env, params, indices, actions, time=0):
    """One step from each of the states."""

    def step(key, index, action):
        state = gridworld_env.jax.EnvState(time=time, index=index, terminated=False)
        return env.step(key, state, action, params)

    return jax.device_get(jax.jit(jax.vmap(step))(keys(len(indices)), indices, actions))


def check_frequencies(samples, chances):
    counts = Counter(samples)
    assert counts.keys() <= {outcome for outcome, chance in chances.items() if chance > 0}
    for outcome, chance in chances.items():
        expected = chance * len(samples)
        assert abs(counts[outcome] - expected) <= 5 * abs(expected * (1 - chance)) ** 0.5 + 1


@pytest.mark.parametrize("name", WORLDS)
def test_transitions_are_as_frequent_as_P_says(name):
    env, params = make(**WORLDS[name])
    model = env.model
    n_samples = 1000
    indices, actions = np.divmod(np.arange(model.nS * model.nA).repeat(n_samples), model.nA)
    _, _, rewards, terminated, _, info = step_from(env, params, indices, actions)
    outcomes = list(zip(info["final_observation"].tolist(), rewards.tolist(), terminated.tolist(), strict=True))
    for first in range(0, len(outcomes), n_samples):
        entries = model.P[indices[first]][actions[first]]
        chances = distribution((p, successor, float(np.float32(r)), ends) for p, successor, r, ends in entries)
        check_frequencies(outcomes[first : first + n_samples], chances)


@pytest.mark.parametrize("name", WORLDS)
def test_episodes_start_as_the_model_says(name):
    env, params = make(**WORLDS[name], max_steps=1)
    chances = dict(enumerate(env.model.initial_state_distrib))
    first, _ = jax.vmap(env.reset, (0, None))(keys(20_000), params)
    check_frequencies(first.tolist(), chances)
    following, *_ = step_from(env, params, first, np.zeros(len(first), int))
    check_frequencies(following.tolist(), chances)


def test_a_slip_a_cliff_and_the_next_start_are_independent():
    env, params = make(layout=["SCS"], slip=0.5, max_steps=1)
    starts, _, rewards, *_, info = step_from(env, params, np.zeros(20_000, int), np.full(20_000, RIGHT))
    samples = list(zip(rewards.tolist(), info["final_observation"].tolist(), starts.tolist(), strict=True))
    moves = {(-1, 0): 0.5, (-100, 0): 0.25, (-100, 2): 0.25}
    check_frequencies(samples, {(*move, start): chance / 2 for move, chance in moves.items() for start in (0, 2)})


@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image", "view"])
@pytest.mark.parametrize("name", ["busy", "everything"])
def test_observations_are_the_gymnasium_envs(name, observation):
    env, params = make(**WORLDS[name], observation=observation)
    expected = env.model.observations()
    indices = np.arange(env.model.nS)
    actions = indices % env.model.nA
    seen, states, *_, info = step_from(env, params, indices, actions)
    *_, plain_info = step_from(*make(**WORLDS[name]), indices, actions)
    assert np.array_equal(seen, expected[states.index])
    assert np.array_equal(info["final_observation"], expected[plain_info["final_observation"]])

    first, state = env.reset(jax.random.key(0))
    space = env.observation_space(params)
    assert np.array_equal(first, expected[state.index])
    assert (first.shape, first.dtype) == (space.shape, space.dtype)
    assert jax.vmap(space.contains)(seen).all()
    assert env.state_space(params).contains(state)


def test_too_many_observations_are_refused():
    with pytest.raises(ValueError, match=r"90,000 states would take 22.63 GiB.*limit of 1.*index"):
        make(shape=(300, 300), observation="image")
    env, params = make(shape=(300, 300), observation="onehot")
    assert env.reset(jax.random.key(0), params)[0].argmax() == env.model.reset()[0].argmax()


@pytest.mark.parametrize("legacy_step", [False, True])
def test_truncation_is_told_from_termination(legacy_step):
    env, params = make(layout=["XS.G"], max_steps=2, legacy_step=legacy_step)
    _, state = env.reset(jax.random.key(0), params)
    env.model.reset()
    endings = []
    for action in (RIGHT, RIGHT, RIGHT, LEFT, LEFT):
        _, _, _, is_terminal, _ = env.step_env(jax.random.key(0), state, action, params)
        observation, state, reward, *flags, info = env.step(jax.random.key(0), state, action, params)
        reached, paid, terminated, truncated, theirs = env.model.step(action)
        assert (info["final_observation"], reward, info["is_success"]) == (reached, paid, theirs["is_success"])
        assert (info["terminated"], info["truncated"], info["discount"]) == (terminated, truncated, not terminated)
        assert flags == ([terminated or truncated] if legacy_step else [terminated, truncated])
        assert is_terminal == flags[0]
        if terminated or truncated:
            endings.append(truncated)
            assert (observation, state.time) == (env.model.reset()[0], 0)
    assert endings == [False, True, False]


def test_the_time_limit_can_change_or_be_left_out():
    env, params = make(max_steps=None)
    one = np.zeros(1, int)
    assert not step_from(env, params, one, one, time=10**9)[-1]["truncated"]
    assert step_from(env, params.replace(max_steps_in_episode=5), one, one, time=4)[-1]["truncated"]


@pytest.mark.parametrize("preset", PRESETS)
def test_scanned_episodes_earn_what_the_planners_say(preset):
    env, params = make(preset=preset, max_steps=30)
    uniform = np.full((env.model.nS, env.model.nA), 1 / env.model.nA)

    def play(key, params):
        def step(carry, key):
            state, is_over = carry
            action_key, step_key = jax.random.split(key)
            action = env.action_space(params).sample(action_key)
            _, state, reward, terminated, _, _ = env.step(step_key, state, action, params)
            return (state, is_over | terminated), reward * ~is_over

        step_keys = jax.random.split(key, 31)
        _, state = env.reset(step_keys[0], params)
        return jax.lax.scan(step, (state, np.False_), step_keys[1:])[1].sum()

    returns = np.asarray(jax.jit(jax.vmap(play, (0, None)))(keys(20_000), params), float)
    exact = planners.evaluate_policy(env.model, uniform, gamma=1, horizon=30).start_value
    assert returns.mean() == pytest.approx(exact, abs=5 * returns.std() / len(returns) ** 0.5 + 1e-3)


def test_the_table_stays_out_of_the_program():
    env, params = make(shape=(300, 300), slip=0.2, observation="coords")
    key = jax.random.key(0)
    _, state = env.reset(key, params)
    assert len(jax.jit(env.step).lower(key, state, 0, params).as_text()) < 100_000


def test_bad_input():
    env, params = make()
    _, _, rewards, *_ = step_from(env, params, np.zeros(4, int), np.array([-1, 0, 3, 4]))
    assert np.isnan(rewards).tolist() == [True, False, False, True]
    _, state = env.reset(jax.random.key(0))
    for action in (1.0, np.zeros(2, int)):
        with pytest.raises(ValueError, match="one whole number"):
            env.step(jax.random.key(0), state, action)
    with pytest.raises(ValueError, match="legacy_step must be True or False"):
        make(legacy_step="yes")
    with pytest.raises(TypeError, match="'slipp'"):
        make(slipp=0.1)


def test_copies_and_old_keys_step_alike():
    env, params = make(**BUSY)
    _, state = env.reset(jax.random.key(0), params)
    expected = env.step(jax.random.key(1), state, RIGHT, params)[:3]
    for other in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert other.step(jax.random.PRNGKey(1), state, RIGHT)[:3] == expected


def test_in_64_bit_mode(python):
    code = """
        import jax, gridworld_env
        env, params = gridworld_env.jax.make(layout=["SCS.G"], step_reward=-0.1, slip=0.1, observation="coords")
        key = jax.random.key(0)
        step = lambda state, key: env.step(key, state, 0, params)[1:3]
        observation, state = env.reset(key, params)
        print(observation.dtype, jax.lax.scan(step, state, jax.random.split(key, 9))[1].max().item())
    """
    assert python(code, JAX_ENABLE_X64="1") == "int64 -0.1\n"


def test_gymnaxs_wrappers_take_it_as_it_comes():
    from gymnax.wrappers import FlattenObservationWrapper, LogWrapper

    env, params = gridworld_env.jax.make(layout=["SG"], observation="view")
    wrapped = LogWrapper(FlattenObservationWrapper(env))
    _, state = wrapped.reset(jax.random.key(0), params)
    observation, *_, info = wrapped.step(jax.random.key(1), state, RIGHT, params)
    assert (observation.shape, info["returned_episode_returns"]) == ((25,), 100)


def test_rejax_ppo_learns_a_nearly_optimal_policy():
    from rejax import PPO

    env, params = make(preset="book-grid", observation="onehot", legacy_step=True)
    settings = {"gamma": env.model.gamma, "total_timesteps": 200_000, "eval_freq": 200_000, "learning_rate": 0.003}
    ppo = PPO.create(env=env, env_params=params, **settings)

    def regret(train_state):
        """Of the policy that the agent plays, and not of its greedy form."""
        logits = ppo.actor.apply(
            train_state.actor_ts.params,
            env.model.observations(),
            method=lambda actor, x: actor.action_logits(actor.features(x)),
        )
        weights = np.exp(np.asarray(logits, float))
        policy = weights / weights.sum(axis=1, keepdims=True)
        return planners.regret(env.model, policy, start=env.model.initial_state_distrib)

    trained, _ = jax.jit(PPO.train)(ppo, jax.random.key(1))
    assert regret(ppo.init_state(jax.random.key(1))) > 0.4
    assert regret(trained) < 0.03
