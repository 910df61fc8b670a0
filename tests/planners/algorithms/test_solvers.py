import dataclasses
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import planners
from gridworld_env import maze, scatter
from planners import MDP, ConvergenceError
from tests import oracles
from tests.worlds import make, newest

SOLVERS = pytest.mark.parametrize(
    "solver",
    [planners.value_iteration, planners.policy_iteration, planners.modified_policy_iteration, planners.solve],
)


def linear_program(mdp, gamma):
    """V* is the least v with v >= r + gamma T v, and absorbing states at 0."""
    T, R = mdp.to_arrays()
    own = sparse.kron(sparse.identity(len(R)), np.ones((R.shape[1], 1)), format="csr")
    absorbing = (T.multiply(own).sum(axis=1).reshape(R.shape) == 1).all(axis=1) & (R == 0).all(axis=1)
    bounds = [(0, 0) if over else (None, None) for over in absorbing]
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    return linprog(np.ones(len(R)), gamma * T - own, -R.ravel(), bounds=bounds, options=options).x[: mdp.n_states]


def random_arrays(n_states, absorbing=0, seed=0):
    rng = np.random.default_rng(seed)
    successors, R = rng.integers(n_states, size=(n_states * 3, 4)), rng.normal(size=(n_states, 3))
    successors[: 3 * absorbing], R[:absorbing] = np.arange(absorbing).repeat(3)[:, None], 0
    chances = rng.dirichlet(np.ones(4), n_states * 3).ravel()
    return sparse.csr_array(
        (chances, successors.ravel(), np.arange(0, len(chances) + 1, 4)), (n_states * 3, n_states)
    ), R


@SOLVERS
def test_the_default_world(solver):
    env = make()
    solution = solver(env, 0.99)
    episode = planners.rollout(env, solution.policy)
    assert solution.values[12] == pytest.approx(90.19800998, abs=1e-8)
    assert (len(episode.actions), episode.total_reward, episode.terminated) == (6, 95, True)
    assert solution.optimal_actions[12].tolist() == [True, False, False, True]


@pytest.mark.parametrize("arguments", [{}, {"preset": "book-grid"}, {"preset": "cliff", "slip": 0.3}])
def test_a_textbook_loop_that_ignores_the_flag_agrees(arguments):
    env = make(**arguments)
    solution = planners.value_iteration(env, 0.99)
    V = [0.0] * env.nS
    for _ in range(400):
        V = [
            max(sum(p * (r + 0.99 * V[t]) for p, t, r, _ in env.P[s][a]) for a in range(env.nA)) for s in range(env.nS)
        ]
    assert solution.values == pytest.approx(V, abs=1e-6)


MODELS = {
    "taxi": lambda: (gym.make(newest("Taxi")), 0.95),
    "slippery maze": lambda: (make(layout=maze((25, 25), seed=0), slip=0.3), 1),
    "pits and diagonals": lambda: (
        make(layout=scatter((25, 25), pits=0.05, seed=1), slip=0.4, moves=8),
        0.999,
    ),
    "lake": lambda: (
        make(preset="frozen-lake-4x4", layout=scatter((30, 30), walls=0, pits=0.1, seed=2)),
        0.999,
    ),
    "undiscounted lake": lambda: (
        make(preset="frozen-lake-4x4", layout=scatter((20, 20), walls=0, pits=0.1, seed=2)),
        1,
    ),
    "terrain": lambda: (
        make(shape=(25, 25), costs=np.random.default_rng(0).lognormal(size=(25, 25)), slip=0.1),
        1,
    ),
    "random": lambda: (MDP.from_arrays(*random_arrays(450)), 0.999),
}


@pytest.mark.parametrize("name", MODELS)
def test_agreement_with_a_linear_program(name):
    model, gamma = MODELS[name]()
    mdp = model if isinstance(model, MDP) else MDP.from_env(model)
    exact = linear_program(mdp, gamma)
    for solver in (planners.value_iteration, planners.policy_iteration, planners.solve):
        solution = solver(mdp, gamma)
        assert solution.error_bound <= 1e-6
        assert abs(solution.values - exact).max() <= solution.error_bound + 1e-7
        assert abs(planners.evaluate_policy(mdp, solution.policy, gamma, method="exact").values - exact).max() <= 1.1e-6


@SOLVERS
@pytest.mark.parametrize("absorbing", [0, 50])
def test_large_models_that_mix_fast(solver, absorbing):
    T, R = random_arrays(40_000, absorbing)
    values = solver(MDP.from_arrays(T, R), 0.95).values
    assert abs((R + 0.95 * (T @ values).reshape(R.shape)).max(axis=1) - values).max() <= 1e-6 * 0.05


@SOLVERS
@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("tol", [1.0, 1e-3, 1e-9])
def test_tol_bounds_the_true_error(solver, gamma, tol):
    mdp = MDP.from_env(gym.make("FrozenLake8x8-v1"))
    solution = solver(mdp, gamma, tol=tol, sweep="synchronous")
    exact = linear_program(mdp, gamma)
    assert abs(solution.values - exact).max() - 1e-9 <= solution.error_bound <= tol
    assert planners.regret(mdp, solution.policy, gamma).max() <= tol


@SOLVERS
def test_a_tol_finer_than_float64(solver):
    with pytest.raises(ConvergenceError, match="finer than float64") as caught:
        solver(make(slip=0.1), tol=1e-20)
    assert pickle.loads(pickle.dumps(caught.value)).partial.error_bound < 1e-9
    assert 1e-6 < solver(make(step_reward=-1e12)).error_bound < 10


@SOLVERS
def test_initial_values(solver):
    env = make(preset="aima-4x3")
    best = solver(env)
    assert solver(env, initial_values=best.values).iterations <= 2
    assert solver(env, initial_values=np.full(13, 50.0)).values == pytest.approx(best.values, abs=1e-6)


def test_gamma_defaults_to_the_envs_own():
    env = make(preset="dyna-maze")
    assert [planners.solve(model).gamma for model in (env, MDP.from_env(env), env.P)] == [0.95, 0.95, 0.99]


def test_results_are_frozen_picklable_and_quiet(capsys):
    solution = planners.solve(make(slip=0.1), history=True)
    assert capsys.readouterr() == ("", "")
    assert (pickle.loads(pickle.dumps(solution)).q == solution.q).all()
    assert "16 states" in solution._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.gamma = 0
    planners.solve(make(slip=0.1), progress=True)
    assert "solving" in capsys.readouterr().err


def test_the_operators():
    P, values = make(slip=0.3).P, np.random.default_rng(0).normal(size=16)
    q = np.array([[oracles.textbook_q(P, values, 0.9, state, action) for action in range(4)] for state in P])
    assert planners.q_values(P, values, 0.9) == pytest.approx(q)
    assert planners.bellman_backup(P, values, 0.9) == pytest.approx(q.max(axis=1))
    assert planners.bellman_backup(P, values, 0.9, np.full((16, 4), 0.25)) == pytest.approx(q.mean(axis=1))
    assert (planners.greedy_policy(P, values, 0.9) == q.argmax(axis=1)).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {"gamma": 1.1},
        {"gamma": np.nan},
        {"tol": 0},
        {"sweep": "random"},
        {"max_iterations": -1},
        {"initial_values": [0]},
    ],
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must"):
        planners.value_iteration(make(), **arguments)
