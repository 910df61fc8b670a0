"""The learners, against Sutton and Barto's experiments and a learner in plain Python."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import planners
from planners import MDP, dyna_q, problems, q_learning, sarsa
from tests import oracles
from tests.plain_learners import Plain
from tests.worlds import make

LEARNERS = [q_learning, sarsa, dyna_q]


def random_table(seed, n_states=12):
    """An ending is each row's last outcome, which is where a model keeps it."""
    rng = np.random.default_rng(seed)

    def outcomes():
        chances, successors = rng.dirichlet([3, 3, 3, 1]), np.sort(rng.choice(n_states, 4, replace=False))
        return list(zip(chances, successors.tolist(), rng.normal(size=4), [False, False, False, True], strict=True))

    return {state: {action: outcomes() for action in range(3)} for state in range(n_states)}


VARIANTS = [
    ("q_learning", {}),
    ("sarsa", {}),
    ("sarsa", {"n_steps": 3}),
    ("sarsa", {"n_steps": 1000}),
    ("expected_sarsa", {}),
    ("double_q_learning", {}),
    ("monte_carlo", {}),
    ("dyna_q", {}),
    ("prioritized_sweeping", {}),
    ("prioritized_sweeping", {"planning_steps": 40, "theta": 0.3}),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "own"), VARIANTS)
def test_a_plain_learner_agrees_given_the_same_random_numbers(name, own, seed):
    P, start = random_table(seed), np.arange(12) / 66
    alphas, epsilons = np.linspace(0.5, 0.1, 150), np.linspace(1, 0, 150)
    settings = {"episodes": 150, "alpha": alphas, "epsilon": epsilons, "seed": seed, "max_steps": 15}
    learned = getattr(planners, name)(MDP.from_P(P, start=start), 0.9, initial_q=seed, **settings, **own)
    plain = Plain(P, start, 0.9, seed, 15, initial=float(seed))
    returns = [getattr(plain, name)(alpha, epsilon, **own) for alpha, epsilon in zip(alphas, epsilons, strict=True)]
    np.testing.assert_allclose(learned.q, list(plain.Q.values()), atol=1e-12)
    np.testing.assert_allclose(learned.returns, returns, atol=1e-12)
    assert learned.steps.max() == 15


def test_monte_carlo_averages_its_returns_by_default():
    P, start = random_table(0), np.arange(12) / 66
    learned = planners.monte_carlo(MDP.from_P(P, start=start), 0.9, episodes=200, seed=0, max_steps=15)
    plain = Plain(P, start, 0.9, 0, 15)
    for _ in range(200):
        plain.monte_carlo(None, 0.1)
    np.testing.assert_allclose(learned.q, list(plain.Q.values()), atol=1e-12)


@pytest.mark.parametrize("n_steps", [1, 4, None])
@pytest.mark.parametrize("is_certain", [False, True])
def test_a_plain_predictor_agrees(n_steps, is_certain):
    P, start = random_table(1), np.arange(12) / 66
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 12)
    policy = chances.argmax(axis=1) if is_certain else chances
    settings = {"n_steps": n_steps, "initial_values": 0.5, "episodes": 150, "seed": 0, "max_steps": 15}
    guess = planners.td_prediction(MDP.from_P(P, start=start), policy, 0.9, **settings)
    plain = Plain(P, start, 0.9, 0, 15, initial=0.5)
    returns = [plain.td_prediction(0.1, np.eye(3)[policy] if is_certain else chances, n_steps) for _ in range(150)]
    np.testing.assert_allclose(guess.values, list(plain.V.values()), atol=1e-12)
    np.testing.assert_allclose(guess.returns, returns, atol=1e-12)
    exact = planners.evaluate_policy(P, policy, 0.9).values
    assert guess.error[-1] == pytest.approx(np.sqrt(np.mean((guess.values - exact) ** 2)))


def test_td_beats_monte_carlo_on_the_random_walk():
    """Sutton and Barto, Example 6.2, where the true values are 1/6 to 5/6."""
    walk = problems.gambler(0.5, goal=6)
    settings = {"initial_values": 0.5, "episodes": 100, "checkpoints": [0, 100]}

    def errors(**method):
        runs = [planners.td_prediction(walk, lambda _: 1, seed=seed, **settings, **method) for seed in range(50)]
        return np.mean([run.error for run in runs], axis=0)

    td, monte_carlo = errors(alpha=0.05), errors(alpha=0.02, n_steps=None)
    assert td[0] == monte_carlo[0] == pytest.approx(np.sqrt(np.mean((np.arange(1, 6) / 6 - 0.5) ** 2)))
    assert td[1] < monte_carlo[1] * 0.7


def test_double_q_learning_is_not_fooled_by_a_noisy_loss():
    """Sutton and Barto, Example 6.7. An episode that goes left takes two steps."""
    bets = {bet: [(0.5, "end", 0.9), (0.5, "end", -1.1)] for bet in range(10)}
    P = {"A": {"left": [(1, "B", 0)], "right": [(1, "end", 0)]}, "B": bets, "end": {}}
    mdp = MDP.from_P(P, gamma=1, start="A")
    single, double = (
        np.mean([learn(mdp, episodes=100, seed=seed, checkpoints=0).steps == 2 for seed in range(100)])
        for learn in (q_learning, planners.double_q_learning)
    )
    assert double < 0.3 < 0.5 < single


def test_prioritized_sweeping_needs_fewer_steps_than_dyna():
    maze = make(preset="dyna-maze")
    sweeping, dyna = (
        np.mean([learn(maze, episodes=10, alpha=0.5, seed=seed, checkpoints=0).steps[1:].sum() for seed in range(30)])
        for learn in (planners.prioritized_sweeping, dyna_q)
    )
    assert sweeping < dyna


@pytest.mark.parametrize(("name", "own"), VARIANTS)
def test_every_learner_resumes_within_an_episode_and_passes_afterstates(name, own, monkeypatch):
    rental, settings = problems.car_rental(max_cars=3), {"episodes": 5, "max_steps": 40, "seed": 0, **own}
    whole = getattr(planners, name)(rental, **settings)
    monkeypatch.setattr("planners.learning.course._UPDATES_AT_ONCE", 7)
    assert (getattr(planners, name)(rental, **settings).q == whole.q).all()
    assert np.isfinite(whole.q).tolist() == rental.available.tolist()


def test_an_earlier_result_is_gone_on_from_by_label():
    P = {"a": {"x": [(1, "b", 1)], "y": [(1, "end", 0)]}, "b": {"y": [(1, "end", 5)]}, "end": {}}
    solution = planners.solve(MDP.from_P(P, gamma=0.5))
    turned = MDP.from_P({state: dict(reversed(P[state].items())) for state in reversed(P)}, gamma=0.5)
    learned = q_learning(turned, initial_q=solution, alpha=0, episodes=1)
    assert (learned.value("a"), learned.action("a"), learned.regret[-1]) == (3.5, "x", 0)


def test_an_optimistic_start_leaves_the_endings_at_nothing():
    learned = q_learning(make(layout=["S.G"]), initial_q=np.full((3, 4), 500), alpha=0, episodes=1, seed=0)
    assert learned.values.tolist() == [500, 500, 0]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("q_learning", {"initial_q": np.zeros(3)}, r"an array of shape \(3, 2\)"),
        ("q_learning", {"initial_q": np.nan}, "no finite number for state 0, action 'wait'"),
        ("q_learning", {"initial_q": "high"}, "initial_q must be a number"),
        ("q_learning", {"initial_q": planners.Episode([0], [], [], False, False, [])}, "initial_q must be"),
        ("sarsa", {"n_steps": 0}, "n_steps must be a whole number of at least 1"),
        ("monte_carlo", {"max_steps": 10**12}, "keeps an episode's steps"),
        ("prioritized_sweeping", {"theta": 0}, "theta must be a number above 0"),
        ("prioritized_sweeping", {"planning_steps": 0}, "at least 1"),
    ],
)
def test_bad_settings_of_the_further_learners(name, settings, message):
    with pytest.raises(ValueError, match=message):
        getattr(planners, name)(problems.forest(), **settings)


def test_sarsa_takes_the_safe_path_and_earns_more_while_exploring():
    """Sutton and Barto, Example 6.6, whose figure has SARSA near -25 and Q-learning near -50."""
    env = make(preset="cliff")
    runs = {
        learn: [learn(env, episodes=500, alpha=0.5, seed=seed, checkpoints=0) for seed in range(20)]
        for learn in (q_learning, sarsa)
    }
    earned = {learn: np.mean([run.returns[200:] for run in runs[learn]]) for learn in runs}
    assert earned == {q_learning: pytest.approx(-50, abs=5), sarsa: pytest.approx(-25, abs=5)}
    paths = {learn: [planners.rollout(env, run, max_steps=50) for run in runs[learn]] for learn in runs}
    assert {len(path.actions) for path in paths[q_learning]} == {13}
    arriving = [path.states for path in paths[sarsa] if path.terminated]
    assert len(arriving) >= 10
    assert all(min(states) // 12 < 2 for states in arriving)  # they leave the row along the cliff


def test_planning_steps_speed_learning_up():
    """Sutton and Barto, Figure 8.2: about 25, 5 and 3 episodes to near-optimal play, for 0, 5 and 50 steps."""
    env, needed = MDP.from_env(make(preset="dyna-maze")), []
    for n in (0, 5, 50):
        settings = {"planning_steps": n, "episodes": 50, "max_steps": 10**5, "checkpoints": 0}
        steps = np.mean([dyna_q(env, seed=seed, **settings).steps for seed in range(30)], axis=0)
        needed.append(1 + np.argmax(steps < 30))
    assert needed == [pytest.approx(25, abs=5), pytest.approx(5, abs=2), pytest.approx(3, abs=1)]


@pytest.mark.parametrize("learn", LEARNERS)
def test_a_seed_repeats_a_run_whatever_its_checkpoints(learn):
    lake = gym.make("FrozenLake-v1")
    first, again, other = (learn(lake, seed=seed, checkpoints=marks) for seed, marks in [(1, 20), (1, [7]), (2, 20)])
    assert np.array_equal(first.q, again.q)
    assert not np.array_equal(first.q, other.q)
    assert first.checkpoints.tolist() == list(range(50, 1001, 50))


def test_regret_is_that_of_the_greedy_policy_at_each_checkpoint():
    lake = gym.make("FrozenLake-v1")
    whole = q_learning(lake, episodes=900, seed=0, checkpoints=[0, 400, 900])
    policies = np.zeros(16, int), q_learning(lake, episodes=400, seed=0).policy, whole.policy
    P = lake.unwrapped.P
    expected = [oracles.swept_values(P, 0.99)[0] - oracles.swept_values(P, 0.99, policy)[0] for policy in policies]
    assert whole.regret.tolist() == pytest.approx(expected, abs=1e-6)
    assert whole.regret[0] > whole.regret[-1]


def test_a_policy_that_never_ends_has_infinite_regret_at_gamma_1():
    assert q_learning(make(preset="cliff"), seed=0, checkpoints=[0, 1000]).regret.tolist() == [np.inf, 0]


def test_the_envs_own_time_limit_holds():
    envs = make(shape=(40, 40), max_steps=30), make(shape=(40, 40), max_episode_steps=20)
    assert [sarsa(env, episodes=3, seed=0).steps.tolist() for env in envs] == [[30] * 3, [20] * 3]


def test_only_available_actions_are_taken_and_labels_travel():
    gambler = problems.gambler(goal=8)
    learned = pickle.loads(pickle.dumps(q_learning(gambler, episodes=20_000, alpha=0.02, epsilon=0.5, seed=0)))
    assert np.array_equal(np.isfinite(learned.q), gambler.available)
    assert learned.action(4) == 4
    assert planners.regret(gambler, learned, start=4) == 0


def test_a_cliff_leads_to_any_of_many_starts():
    env = make(layout=["." * 60] * 30 + ["C" * 59 + "G"], goal_reward=None, gamma=0.5)
    assert env.n_afterstates == 1
    learned = q_learning(env, episodes=300, alpha=1, epsilon=1, seed=0, checkpoints=0)
    falls = learned.q[29 * 60 : 30 * 60 - 1, 1]
    assert falls.min() >= -101
    assert falls.max() <= -100


@pytest.mark.parametrize(("inner", "outer", "own"), [(7, 30, "auto"), (30, 7, "auto"), (30, 20, 7)])
def test_the_tightest_time_limit_holds(inner, outer, own):
    env = gym.make("GridWorld-v0", layout=["S.#G"], max_episode_steps=inner, max_steps=own)
    assert set(q_learning(gym.wrappers.TimeLimit(env, outer), episodes=3, seed=0).steps) == {7}


def test_no_kernel_of_a_learner_reads_out_of_bounds(python):
    code = """
        import gymnasium as gym, planners
        learned = planners.dyna_q(gym.make("FrozenLake-v1"), episodes=50, seed=0, checkpoints=[0, 50])
        print(f"{learned.regret[0]:.4f}")
    """
    assert python(code, NUMBA_DISABLE_JIT="1").strip() == "0.5420"  # always left never arrives


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alpha": 1.5}, "alpha must be from 0 to 1"),
        ({"epsilon": [0.1, np.nan], "episodes": 2}, "in episode 1 it is nan"),
        ({"epsilon": [0.1, 0.2]}, "one for each of the 1,000 episodes"),
        ({"episodes": 0}, "episodes must be a whole number"),
        ({"checkpoints": [2000]}, "there are only 1,000"),
        ({"planning_steps": -1}, "planning_steps must be"),
        ({"checkpoints": None}, "a count or a list of episode numbers"),
        ({"seed": 0.5}, "seed must be"),
    ],
)
def test_bad_arguments(given, message):
    with pytest.raises(ValueError, match=message):
        dyna_q(make(), **given)
