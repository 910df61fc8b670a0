"""Every way in to a model."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import planners
from planners import MDP
from tests import oracles
from tests.worlds import make


def random_model(seed):
    """T (S, A, S) in eighths, and R (S, A, S). Action 0 is always available, and state 0 is absorbing."""
    rng = np.random.default_rng(seed)
    n_states, n_actions = rng.integers(2, 6), rng.integers(1, 4)
    T = rng.multinomial(8, rng.dirichlet(np.full(n_states, 0.5)), (n_states, n_actions)) / 8
    R = rng.integers(-4, 5, T.shape).astype(float)
    T[0], R[0] = np.eye(n_states)[0], 0
    available = (rng.random((n_states, n_actions)) < 0.7) | (np.arange(n_actions) == 0)
    available[-1] = True
    return T, R, available


def every_way_in(T, R, available, rng):
    """Each model, with what it calls state s and action a."""
    n_states, n_actions = available.shape
    same, name, verb = int, lambda s: ("room", int(s)), lambda a: f"go {a}"
    mean = np.where(available, (T * R).sum(axis=2), -np.inf)

    def row(s, a, label=int):
        return [(T[s, a, t], label(t), R[s, a, t]) for t in np.flatnonzero(T[s, a]).tolist()]

    def menu(s):
        return np.flatnonzero(available[s]).tolist()

    numbered = {s: {a: row(s, a) for a in menu(s)} for s in range(n_states)}
    named = {name(s): {verb(a): row(s, a, name) for a in menu(s)} for s in reversed(range(n_states))}
    yield MDP.from_P(numbered), same, same
    yield MDP.from_P(json.loads(json.dumps(numbered))), same, same
    yield MDP.from_P(named), name, verb
    yield MDP.from_P(named | {name(0): {}}), name, verb
    yield MDP.from_P({str(s): {a: row(s, a, str) for a in menu(s)} for s in range(n_states)}), str, same
    yield MDP.from_function(row, rng.permutation(n_states).tolist(), lambda s: menu(s)[::-1]), same, same
    yield (
        MDP.from_function(lambda s, a: named[s].get(a, ()), list(named), list(map(verb, range(n_actions)))),
        name,
        verb,
    )
    yield MDP.from_env(MDP.from_P(named).to_env()), name, verb
    for rewards in (R, sparse.csr_array(R.reshape(-1, n_states)), mean):
        if rewards.shape != (n_states, n_states) or rewards is mean:
            yield MDP.from_arrays(T, rewards, available), same, same
    by_action = np.where(available[..., None], R, -np.inf).swapaxes(0, 1)
    matrices = [sparse.csr_matrix(matrix) for matrix in T.swapaxes(0, 1)]
    for P, rewards in (
        (T.swapaxes(0, 1), by_action),
        (matrices, mean),
        (matrices, list(map(sparse.coo_array, by_action))),
    ):
        yield MDP.from_mdptoolbox(P, rewards), same, same
    s, a = rng.permutation(np.argwhere(available)).T
    yield MDP.from_pairs(sparse.coo_array(T[s, a]), mean[s, a], s, a), same, same
    yield MDP.from_pairs(T[s, a], mean[s, a], s, list(map(verb, a))), same, verb
    times = (8 * T * available[..., None]).astype(int)
    s, a, t = rng.permutation(np.argwhere(times).repeat(times[times > 0], axis=0)).T
    yield MDP.from_samples(s, a, R[s, a, t], t, t == 0), same, same
    yield MDP.from_samples(s * 1.0, a[:, None], R[s, a, t], t.tolist()), same, same
    yield MDP.from_samples(list(map(name, s)), np.array(list(map(verb, a))), R[s, a, t], list(map(name, t))), name, verb
    yield MDP.from_samples(np.c_[s, -s], a - 5, R[s, a, t], np.c_[t, -t].tolist()), lambda s: (s, -s), lambda a: a - 5


@pytest.mark.parametrize("seed", range(40))
def test_one_model_through_every_constructor(seed):
    T, R, available = random_model(seed)
    table = {
        s: {a: [(T[s, a, t], t, R[s, a, t], False) for t in range(len(T))] for a in np.flatnonzero(available[s])}
        for s in range(len(T))
    }
    exact = [float(value) for value in oracles.optimal_values(table, 0.75)]
    for mdp, name, verb in every_way_in(T, R, available, np.random.default_rng(seed)):
        solution = pickle.loads(pickle.dumps(planners.solve(mdp, 0.75)))
        assert [solution.value(name(s)) for s in table] == pytest.approx(exact, abs=1e-6)
        for s in range(1, len(T)):
            best = [verb(a) for a in table[s] if oracles.textbook_q(table, exact, 0.75, s, a) > exact[s] - 1e-6]
            assert solution.action(name(s)) in best
            assert np.count_nonzero(solution.q[mdp.index(name(s))] > -np.inf) == len(table[s])


def test_a_reward_for_each_state():
    T = np.array([[[0, 1], [1, 0], [1, 0]], [[0, 1], [0, 1], [0, 1]]])
    for mdp in (
        MDP.from_arrays(T, [1, 4], gamma=0.5, start=0),
        MDP.from_mdptoolbox(T.swapaxes(0, 1), [1, 4], gamma=0.5, start=[0]),
    ):
        assert planners.solve(mdp).start_value == pytest.approx(1 + 0.5 * 8)


BY_STATE, BY_ACTION, PAIRS = np.full((3, 2, 3), 1 / 3), np.full((2, 3, 3), 1 / 3), np.full((4, 3), 1 / 3)
SPARSE = list(map(sparse.csr_array, BY_ACTION))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MDP.from_arrays(BY_ACTION, np.ones((3, 2))), "from_mdptoolbox"),
        (lambda: MDP.from_arrays(BY_ACTION, BY_ACTION), "from_mdptoolbox"),
        (lambda: MDP.from_arrays(SPARSE, np.ones(3)), "from_mdptoolbox"),
        (lambda: MDP.from_arrays(PAIRS, np.ones(4)), "from_pairs"),
        (lambda: MDP.from_arrays(BY_STATE.reshape(6, 3), np.ones(6)), "from_pairs"),
        (lambda: MDP.from_mdptoolbox(BY_STATE, np.ones((3, 2))), "from_arrays"),
        (lambda: MDP.from_mdptoolbox(sparse.csr_array(PAIRS), np.ones(4)), "from_pairs"),
        (lambda: MDP.from_mdptoolbox(BY_ACTION, np.ones((2, 3))), r"R must have shape \(3,\), \(3, 2\)"),
        (lambda: MDP.from_pairs(BY_STATE, np.ones((3, 2)), [0, 1, 2]), "from_arrays"),
        (lambda: MDP.from_pairs(SPARSE, np.ones((3, 2)), [0, 1, 2]), "from_mdptoolbox"),
        (lambda: MDP.from_pairs(PAIRS, np.ones(4), [0, 2, 1, 2], list("abcb")), "state 2, action 'b' is listed twice"),
        (lambda: MDP.from_pairs(PAIRS, np.ones(4), [0, 1, 2, 3]), r"states\[3\] is 3"),
        (lambda: MDP.from_pairs(PAIRS, np.ones(4), [0, 0, 2, 2]), "state 1 has no available action"),
        (lambda: MDP.from_arrays(BY_STATE, np.ones(3), gamma=2), "gamma must be"),
        (lambda: MDP.from_arrays(BY_STATE, np.ones(3), start=3), "start state 3 is not in the model"),
        (lambda: MDP.from_samples([0, 1], [0], [1, 1], [1, 0]), "'actions': 1"),
        (lambda: MDP.from_samples([], [], [], []), "at least one"),
        (lambda: MDP.from_samples([0, np.nan], [0, 0], [1, 1], [1, 0]), "row 1 of states is missing"),
        (lambda: MDP.from_samples(["a"], ["b"], [np.nan], ["a"]), "row 0 of rewards is missing"),
        (lambda: MDP.from_samples([0], [0], [True], [1], [-3.0]), r"terminated\[0\]"),
    ],
)
def test_another_layout_or_a_bad_column_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_pairs_cost_nothing_for_the_actions_that_are_not_there():
    n = 200_000  # S x A would take 320 GB
    states, successors = np.arange(n), np.minimum(np.arange(n) + 1, n - 1)
    mdp = MDP.from_pairs(
        sparse.csr_array((np.ones(n), (states, successors))), -1.0 * (states < n - 1), states, successors, start=0
    )
    solution = pickle.loads(pickle.dumps(planners.solve(mdp, 1)))
    assert (solution.start_value, solution.action(7), planners.regret(mdp, solution, 1).max()) == (1 - n, 8, 0)


@pytest.mark.parametrize(("name", "value"), [("csma-time", -93.62411801), ("zeroconf-clash", 0.00106079694)])
def test_storms_files(maps, name, value):
    """The values are Storm's, for models of the PRISM benchmark suite."""
    with np.load(maps.parent / "models" / f"{name}.npz") as file:
        states = np.arange(len(file["actions"])).repeat(file["actions"])
        entries = file["probability"], file["successor"], np.append(0, file["entries"].cumsum(dtype=int))
        T = sparse.csr_array(entries, (len(states), len(file["actions"])))
        mdp = MDP.from_pairs(T, file["reward"], states, gamma=1, start=file["start"])
    assert planners.solve(mdp).start_value == pytest.approx(value, abs=2e-6)


def test_a_log_leaves_out_what_was_not_tried():
    mdp = MDP.from_samples([0, 0, 0, 3], [2, 2, 2, 0], [1, 2, 9, 5], [0, 0, 3, 4], gamma=1)
    assert (mdp.states, mdp.available[[0, 3]].tolist()) == (range(5), [[False, False, True], [True, False, False]])
    assert planners.solve(mdp).values == pytest.approx([17, 0, 0, 5, 0])


def test_a_policy_from_a_log_is_graded_in_the_env():
    env = make(layout=["S.G", "###"], slip=0.2)
    episodes = [planners.rollout(env, np.full((6, 4), 0.25), seed=seed) for seed in range(50)]
    log = [
        step
        for each in episodes
        for step in zip(each.states, each.actions, each.rewards, each.states[1:], strict=False)
    ]
    solution = planners.solve(MDP.from_samples(*zip(*log, strict=True)))
    assert len(solution.values) == 3
    assert (planners.regret(env, solution).max(), planners.rollout(env, solution, seed=0).states[-1]) == (0, 2)


def test_endings_and_impossible_moves_are_not_explored():
    def step(state, action):
        assert state == "in"
        return [(0.5, "in", 1), (0.5, None, 3, True), (0, "nowhere", 0), (1 - 0.8 - 0.2, "nowhere", 0)]

    mdp = MDP.from_function(step, "in", ["play"], gamma=1)
    assert (mdp.states, planners.solve(mdp).start_value) == (("in", None), pytest.approx(4))


@pytest.mark.parametrize(("start", "value"), [((0, 1), 1), ([(0, 1), (0, 3)], 2), ({(0, 1): 0.25, (0, 5): 0.75}, 4)])
def test_starts(start, value):
    mdp = MDP.from_function(lambda state, action: [(1, state, state[1], True)], start, "a")
    assert planners.solve(mdp).start_value == pytest.approx(value)


def test_states_that_cannot_start_do_not_count():
    assert planners.solve(make(layout=["SG#."]), 1).start_value == 100
    with pytest.raises(ValueError, match="no start distribution"):
        planners.solve(make().P).start_value  # noqa: B018


def test_an_endless_model_stops_and_shows_some_states(capsys):
    with pytest.raises(ValueError, match=r"max_states=5,000 .* \('t', 0\), \('t', 1\).* last \('t', \d{4}\)"):
        MDP.from_function(lambda state, _: [(1, ("t", state[1] + 1), 0)], ("t", 0), [0], max_states=5000, progress=True)
    assert "exploring" in capsys.readouterr().err
    with pytest.raises(ValueError, match="max_states=3 "):
        MDP.from_function(lambda state, _: [(1, min(state + 1, 3), 0)], 0, [0], max_states=3)


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.5, "b", 0)], "add up to 0.5"),
        ([(-0.5, "a", 0), (1.5, "b", 0)], "probability of next state 'a' is -0.5"),
        ([(1, "b", np.inf)], "reward is inf"),
        ([(1, "b", "ten")], "must be numbers"),
        ([("b", 1, 0)], "expected a list"),
        ([(1, ["b"], 0)], "hashable"),
        ([(1, "b", True, -3)], "true or false"),
        ((1, "b", 0), "expected a list"),
        (None, "expected a list"),
    ],
)
def test_errors_name_labels(outcomes, message):
    def step(state, action):
        return outcomes if (state, action) == ("b", "jump") else [(1, "b", 0)]

    with pytest.raises(ValueError, match=f"state 'b', action 'jump': .*{message}"):
        MDP.from_function(step, "a", ["walk", "jump"])


def test_the_users_own_error_says_where_it_arose():
    with pytest.raises(ZeroDivisionError) as failure:
        MDP.from_function(lambda state, action: [(1, state - 1, 1 / state)], 2, ["down"])
    assert failure.value.__notes__ == ["This happened at state 0, action 'down'."]


class Vault(gym.Env):
    """A corridor with a key at its left end, which the vault at its right end needs."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, slip=0.0, hurry=0.0):
        self.slip, self.hurry = slip, hurry

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.has_key, self.clock = int(self.np_random.integers(2, 7)), False, 0
        return 0, {}

    def step(self, action):
        self.place = np.clip(self.place + (2 * action - 1) * (self.np_random.random() >= self.slip), 0, 8).item()
        self.has_key, self.clock = self.has_key or self.place == 0, self.clock + 1
        return 0, -1 - self.hurry * self.clock, self.has_key and self.place == 8, self.clock >= 60, {}


@pytest.mark.parametrize("seed", range(3))
def test_a_simulator(seed):
    env = Vault()
    mdp = MDP.from_simulator(env, lambda env: (env.place, env.has_key), seed=seed, gamma=1)
    assert not hasattr(env, "place")
    solution = pickle.loads(pickle.dumps(planners.solve(mdp)))
    episode = planners.rollout(env, solution)
    assert solution.start_value == episode.total_reward == -(episode.states[0][0] + 8)


@pytest.mark.parametrize(
    ("env", "key", "message"),
    [
        (Vault(slip=0.01), lambda env: (env.place, env.has_key), "env is random"),
        (Vault(), lambda env: env.place, "key misses"),
        (Vault(hurry=0.1), lambda env: (env.place, env.has_key), "step count"),
        (Vault(), lambda env: (env.place, env.clock), "max_states=500"),
        (Vault(), lambda env: [env.place], "must be hashable"),
        (Vault(), id, "a copy of the env"),
        (gym.make("FrozenLake-v1"), lambda env: env.unwrapped.s, "env is random"),
        (gym.make("Pendulum-v1"), id, "pass actions="),
    ],
)
def test_a_simulator_that_cannot_be_tabulated_is_refused(env, key, message):
    with pytest.raises(ValueError, match=message):
        MDP.from_simulator(env, key, max_states=500)
