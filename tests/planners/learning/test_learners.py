"""The learners, against Sutton and Barto's experiments and a learner in plain Python."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import planners
from planners import MDP, dyna_q, problems, q_learning, sarsa
from tests import oracles
from tests.worlds import make

LEARNERS = [q_learning, sarsa, dyna_q]


def plain_learner(P, start, gamma, alphas, epsilons, seed, max_steps, is_sarsa, planning_steps):
    """The boxes of sections 6.4, 6.5 and 8.2, drawing random numbers in the order that the learners do."""
    draw, Q, seen, returns = np.random.default_rng(seed).random, {s: [0.0] * len(P[s]) for s in P}, {}, []

    def any_of(choices):
        return choices[int(draw() * len(choices))]

    def by_chance(chances):
        return int(np.searchsorted(np.cumsum(chances), draw(), side="right"))

    def epsilon_greedy(s, epsilon):
        explores = draw() < epsilon
        return any_of([a for a in P[s] if explores or Q[s][a] == max(Q[s])])

    for alpha, epsilon in zip(alphas, epsilons, strict=True):
        s, a, total = by_chance(start), None, 0
        for _ in range(max_steps):
            a = epsilon_greedy(s, epsilon) if a is None else a
            _, next_s, reward, ends = P[s][a][by_chance([outcome[0] for outcome in P[s][a]])]
            next_a = epsilon_greedy(next_s, epsilon) if is_sarsa and not ends else None
            later = 0 if ends else Q[next_s][next_a] if is_sarsa else max(Q[next_s])
            Q[s][a] += alpha * (reward + gamma * later - Q[s][a])
            seen.setdefault(s, {})[a] = reward, next_s, ends
            for _ in range(planning_steps):
                past_a = any_of(list(seen[past_s := any_of(list(seen))]))
                paid, led_to, ended = seen[past_s][past_a]
                Q[past_s][past_a] += alpha * (paid + gamma * (0 if ended else max(Q[led_to])) - Q[past_s][past_a])
            s, a, total = next_s, next_a, total + reward
            if ends:
                break
        returns.append(total)
    return list(Q.values()), returns


def random_table(seed, n_states=12):
    """An ending is each row's last outcome, which is where a model keeps it."""
    rng = np.random.default_rng(seed)

    def outcomes():
        chances, successors = rng.dirichlet([3, 3, 3, 1]), np.sort(rng.choice(n_states, 4, replace=False))
        return list(zip(chances, successors.tolist(), rng.normal(size=4), [False, False, False, True], strict=True))

    return {state: {action: outcomes() for action in range(3)} for state in range(n_states)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("learn", LEARNERS)
def test_a_plain_learner_agrees_given_the_same_random_numbers(learn, seed):
    P, start = random_table(seed), np.arange(12) / 66
    alphas, epsilons = np.linspace(0.5, 0.1, 150), np.linspace(1, 0, 150)
    settings = {"episodes": 150, "alpha": alphas, "epsilon": epsilons, "seed": seed, "max_steps": 15}
    learned = learn(MDP.from_P(P, start=start), 0.9, **settings)
    q, returns = plain_learner(P, start, 0.9, alphas, epsilons, seed, 15, learn is sarsa, 5 * (learn is dyna_q))
    np.testing.assert_allclose(learned.q, q, atol=1e-12)
    np.testing.assert_allclose(learned.returns, returns, atol=1e-12)
    assert learned.steps.max() == 15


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
