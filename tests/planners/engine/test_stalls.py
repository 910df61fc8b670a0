"""Models on which an accelerator can stall, fill in or give up. Work is counted in backups, never in seconds."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.random import default_rng

import planners
from gridworld_env import Tile, maze, rooms, scatter
from planners import MDP, ConvergenceError
from planners.engine import tuning
from tests import families
from tests.howard import Oracle
from tests.planners.engine.test_families import distance, is_beyond_float64
from tests.seeds import seeds
from tests.worlds import make

PIT_FIELD = {"layout": scatter((300, 300), walls=0.1, pits=0.12, seed=0), "slip": 0.1}
SLIP_BACK = (0.1, 0.1, 0.3)


def world(**arguments):
    return MDP.from_env(make(**arguments))


def assert_optimal(mdp, solution):
    exact, error = Oracle(mdp, solution.gamma).optimise(solution.policy)
    assert distance(solution.values, exact) <= solution.error_bound + error


def residual(mdp, solution):
    T, R = mdp.to_arrays()
    finite = solution.values > -np.inf
    backed_up = (R + solution.gamma * (T @ solution.values).reshape(R.shape)).max(axis=1)
    return abs(backed_up[finite] - solution.values[finite]).max()


def replaced(layout, old, new):
    return [row.replace(old, new) for row in layout]


# The model, gamma, the rung that must finish it, and about twice the most backups that any seed needed.
BUDGETS = {
    "field": (lambda seed: world(layout=scatter((300, 300), seed=seed), slip=0.2), 0.9999, "window", 35),
    "field, 8 moves": (lambda seed: world(layout=scatter((200, 200), seed=seed), slip=0.3, moves=8), 1, "window", 50),
    "field, no slip": (lambda seed: world(layout=scatter((200, 200), seed=seed)), 0.999, "search", 2),
    "maze": (lambda seed: world(layout=maze((151, 151), seed=seed), slip=0.2), 0.999, "window", 30),
    "lake": (
        lambda seed: world(preset="frozen-lake-4x4", layout=scatter((100, 100), walls=0, pits=0.03, seed=seed)),
        0.999,
        "window",
        200,
    ),
    "cliffs": (
        lambda seed: world(layout=replaced(scatter((150, 150), pits=0.02, seed=seed), "X", "C"), slip=0.1),
        0.999,
        "window",
        200,
    ),
    "terrain": (
        lambda seed: world(shape=(150, 150), costs=10 ** default_rng(seed).uniform(-2, 2, (150, 150)), slip=0.2),
        1,
        "window",
        400,
    ),
    "a goal that keeps paying": (
        lambda seed: world(
            layout=replaced(scatter((150, 150), seed=seed), "G", "T"), tiles={"T": Tile(reward=100)}, slip=0.1
        ),
        0.999,
        "krylov",
        200,
    ),
    "acyclic": (lambda seed: families.acyclic(default_rng(seed), 20_000), 1, "components", 30),
    "retries": (lambda seed: families.retries(default_rng(seed), 20_000), 1, "components", 60),
    "queue": (
        lambda seed: families.from_outcomes(
            (np.arange(5000)[:, None, None] + np.arange(-1, 2)).clip(0, 4999).repeat(2, axis=1),
            [[0.35, 0.25, 0.4], [0.5, 0.1, 0.4]],
            -np.arange(5000)[:, None] * 0.01 * (seed + 1) - np.arange(2),
        ),
        0.9999,
        "krylov",
        100,
    ),
    "random": (
        lambda seed: families.from_outcomes(
            default_rng(seed).integers(20_000, size=(20_000, 5, 8)), 1, default_rng(seed).random((20_000, 5))
        ),
        0.999,
        "macqueen",
        30,
    ),
    "rare jumps": (lambda seed: families.rare_jumps(default_rng(seed), 12_000), 0.9999, "direct", 1000),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", BUDGETS)
def test_each_family_keeps_to_its_rung_and_budget(name, seed):
    build, gamma, rung, budget = BUDGETS[name]
    mdp = build(seed)
    solution = planners.solve(mdp, gamma)
    last_rung = [name for name in solution.stats.rungs if name != "refinement"][-1]
    assert (solution.stats.method, last_rung) == ("solve", rung)
    assert 1 <= solution.stats.backups <= budget
    assert residual(mdp, solution) <= 1e-9


def test_the_work_for_each_state_does_not_grow_with_the_map():
    small, large = (planners.solve(make(layout=scatter((n, n), seed=0), slip=0.2), 0.9999) for n in (200, 900))
    assert large.stats.backups <= 1.3 * small.stats.backups


@pytest.mark.slow
@pytest.mark.parametrize("slip", [0.1, 0.3])
def test_a_city_where_the_best_way_is_not_the_shortest(maps, slip):
    env = make(map_file=maps / "movingai/Berlin_0_1024.map", start=(3, 19), goal=(1002, 1005), moves=8, slip=slip)
    solution = planners.solve(env, 1)
    assert solution.stats.backups <= 50
    assert planners.rollout(env, solution.policy, seed=0).rewards[-1] == 100


def test_rare_jumps_do_not_fill_in_the_tie_rule():
    rng = default_rng(0)
    mdp = families.rare_jumps(rng, 9000, unit_costs=True, chances=rng.dirichlet(np.ones(3), (9000, 2)))
    solution = planners.solve(mdp, 0.5)
    assert solution.stats.backups <= 1500
    assert residual(mdp, solution) <= 1e-6


@pytest.mark.parametrize("seed", seeds(6, quick=2))
def test_exact_evaluation_ends_as_the_default_does(seed):
    mdp, uniform = families.rare_jumps(default_rng(seed), 450, unit_costs=True), np.full((450, 2), 0.5)
    oracle = Oracle(mdp, 1)
    for method in ("exact", "auto"):
        try:
            evaluation = planners.evaluate_policy(mdp, uniform, 1, method=method)
        except ConvergenceError:
            assert is_beyond_float64(lambda: oracle.evaluate(uniform))
        else:
            exact, error = oracle.evaluate(uniform)
            assert distance(evaluation.values, exact) <= evaluation.error_bound + error


HARD_AT_GAMMA_1 = {
    "first policies that take ages": {"layout": maze((51, 51), seed=4), "slip": SLIP_BACK, "moves": "UR"},
    "costs of all sizes": {"shape": (21, 21), "costs": 10 ** default_rng(3).uniform(-2, 2, (21, 21)), "slip": 0.001},
    "only bumps cost": {"layout": maze((51, 51), seed=5), "step_reward": 0, "bump_reward": -1, "slip": SLIP_BACK},
    "rooms": {"layout": rooms((9, 9), seed=0), "step_reward": 0, "bump_reward": -1, "slip": 0.01},
    "windy maze": {
        "layout": maze((31, 31), seed=7),
        "step_reward": 0,
        "wind": default_rng(0).integers(-1, 2, 31),
        "slip": SLIP_BACK,
    },
}


@pytest.mark.parametrize("first_value", [None, 0.0])
@pytest.mark.parametrize("solver", [planners.solve, planners.policy_iteration, planners.value_iteration])
@pytest.mark.parametrize("name", HARD_AT_GAMMA_1)
def test_small_worlds_at_gamma_1(name, solver, first_value):
    mdp = world(**HARD_AT_GAMMA_1[name])
    solution = solver(mdp, 1, initial_values=None if first_value is None else np.full(mdp.n_states, first_value))
    assert solution.error_bound <= 1e-6
    assert_optimal(mdp, solution)


@pytest.mark.slow
def test_the_safest_route_through_a_field_of_pits():
    env = make(**PIT_FIELD, step_reward=0, goal_reward=1, pit_reward=0)
    solution = planners.solve(env, 1)
    assert solution.error_bound <= 1e-6
    assert solution.stats.backups <= 1200
    assert 0.9999 <= solution.values[env.reset()[0]] <= 1 + solution.error_bound


@pytest.mark.parametrize("sweep", ["ordered", "in_place", "synchronous"])
@pytest.mark.parametrize("loop", [1, 2])
def test_values_do_not_rest_on_a_loop_whose_cost_is_lost_in_rounding(sweep, loop):
    """State 0 can circle for almost nothing, but must pay 1 in the end. State 2 only makes the rounding coarse."""
    P = [[[(1.0, loop - 1, -1e-12, False)], [(1.0, 0, -1.0, True)]], [[(1.0, 0, -1e-12, False)]] * 2]
    P.append([[(1.0, 2, -1000.0, True)]] * 2)
    for solver in (planners.solve, planners.value_iteration, planners.policy_iteration):
        solution = solver(P, 1, sweep=sweep, initial_values=[0, 0, 0])
        assert abs(solution.values[0] + 1) <= solution.error_bound <= 1e-6
        assert solution.policy[0] == 1


def test_a_bound_is_true_while_the_greedy_policy_never_ends():
    P = [[[(1.0, 0, -1e-7, False)], [(1.0, 0, -5000.0, True)]]]
    with pytest.raises(ConvergenceError) as stopped:
        planners.solve(P, 1, sweep="in_place", max_iterations=2)
    assert abs(stopped.value.partial.values[0] + 5000) <= stopped.value.partial.error_bound


def test_an_ending_too_rare_for_float64_is_not_taken_for_none():
    with pytest.raises(ConvergenceError, match="episodes can last too long"):
        planners.solve([[[(1.0, 0, -1.0, False), (1e-18, 0, 0.0, True)]]], 1)


@pytest.mark.slow
def test_rounding_drift_in_a_closed_room_does_not_defeat_the_window():
    solution = planners.solve(make(layout=scatter((1620, 1620), seed=2033)[::-1], slip=0.2), 0.9999)
    assert solution.stats.rungs == ("window",)
    assert solution.stats.backups <= 22


def test_the_bound_covers_underflow():
    P = [
        [[(0.25, 1, 0.0, False), (0.75, 0, 0.0, False)], [(2**-10, 1, -1.0, False), (1 - 2**-10, 0, -1.0, False)]],
        [[(1.0, 1, 0.0, False)], [(1.0, 1, -1.0, False)]],
    ]
    solution = planners.policy_iteration(P, 1)
    assert abs(solution.values).max() <= solution.error_bound <= 1e-6


def test_the_bound_covers_rewards_that_cancel():
    P = [[[(0.5, 0, 1e10, False), (0.5, 0, -1e10 + 2**-18, False)]]]
    for result in (planners.solve(P, 0.99), planners.evaluate_policy(P, [0], 0.99)):
        assert abs(result.values[0] - 2**-19 * 100) <= result.error_bound
    plan = planners.backward_induction(P, 100)
    assert abs(plan.values[0, 0] - 2**-19 * 100) <= plan.error_bound
    average = planners.relative_value_iteration(P)
    assert abs(average.gain - 2**-19) <= average.error_bound


@pytest.mark.parametrize("ends", [False, True])
def test_the_bound_covers_a_policy_whose_rewards_cancel(ends):
    P, gamma = [[[(1, 0, 7e6 + 1, ends)], [(1, 0, -3e6, ends)]]], 1 if ends else 0.99
    step = (Fraction(0.3) * (7_000_001) - Fraction(0.7) * 3_000_000) / (Fraction(0.3) + Fraction(0.7))
    evaluation = planners.evaluate_policy(P, [[0.3, 0.7]], gamma)
    assert abs(Fraction(evaluation.values[0]) - step / (1 if ends else 1 - Fraction(gamma))) <= evaluation.error_bound


def test_policy_iteration_is_howards():
    """Jack's car rental (Sutton and Barto, Example 4.2 and Figure 4.2), from the policy that moves no cars."""
    from scipy.stats import poisson

    def lot(requests, returns):
        cars, day = np.arange(21), np.zeros((21, 21))
        asked, back = np.meshgrid(np.arange(60), np.arange(60), indexing="ij")
        chance, rented = poisson.pmf(asked, requests) * poisson.pmf(back, returns), np.minimum.outer(cars, asked)
        np.add.at(day, (cars[:, None, None], (cars[:, None, None] - rented + back).clip(max=20)), chance)
        return day, (rented * chance).sum(axis=(1, 2))

    (day_1, rented_1), (day_2, rented_2), moved = lot(3, 3), lot(4, 2), np.arange(-5, 6)
    first, second = np.divmod(np.arange(441)[:, None], 21)
    available = (first >= moved) & (second >= -moved)
    first, second = (first - moved).clip(0, 20), (second + moved).clip(0, 20)
    R = 10 * (rented_1[first] + rented_2[second]) - 2 * abs(moved)
    mdp = MDP.from_arrays(np.kron(day_1, day_2)[first * 21 + second], R, available)
    history = planners.policy_iteration(mdp, 0.9, initial_policy=[5] * 441, history=True).history
    assert np.count_nonzero(np.diff(history.policies, axis=0), axis=1).tolist() == [318, 272, 79, 8, 0]
    for values, policy in zip(history.values, history.policies[1:], strict=False):
        assert (planners.greedy_policy(mdp, values, 0.9) == policy).all()
    assert_optimal(mdp, planners.solve(mdp, 0.9))  # which takes the shared rows once each


def test_soft_values_near_gamma_1():
    env = make(shape=(30, 30), slip=0.2)
    solution = planners.soft_value_iteration(env, 0.999999, 1)
    live = np.arange(900) != 29
    backed_up = np.logaddexp.reduce(solution.q, axis=1)
    assert abs(backed_up - solution.values)[live].max() <= 1e-8
    assert solution.stats.backups <= 400


def test_relative_values_of_a_slow_mixer():
    """A lazy walk on a path, whose stationary distribution is uniform."""
    n = 3000
    reward = default_rng(0).random((n, 1))
    successors = (np.arange(n)[:, None, None] + np.arange(-1, 2)).clip(0, n - 1)
    solution = planners.relative_value_iteration(families.from_outcomes(successors, 1, reward))
    assert abs(solution.gain - reward.mean()) <= solution.error_bound <= 1e-6
    assert solution.stats.backups <= 300


def test_the_ladder_does_without_an_lu(monkeypatch):
    monkeypatch.setattr(tuning, "LU_ENTRIES", 0)
    mdp, uniform = world(layout=rooms((40, 40), seed=0), slip=0.1), np.full((1600, 4), 0.25)
    evaluation = planners.evaluate_policy(mdp, uniform, 0.9999, method="exact")
    assert distance(evaluation.values, Oracle(mdp, 0.9999).evaluate(uniform)[0]) <= evaluation.error_bound <= 1e-6


def test_an_lu_that_runs_out_of_memory(monkeypatch):
    def splu(*arguments, **options):
        raise MemoryError

    mdp = world(layout=rooms((20, 20), seed=0), slip=0.1)
    policy = planners.solve(mdp).policy
    T, R = mdp.to_arrays()
    rows = np.arange(400) * 4 + policy
    expected = np.linalg.solve(np.eye(400) - 0.99 * T[rows].toarray(), R.ravel()[rows])
    monkeypatch.setattr("scipy.sparse.linalg.splu", splu)
    assert planners.evaluate_policy(mdp, policy, 0.99, method="exact").values == pytest.approx(expected, abs=1e-6)


def test_an_unavailable_action_takes_no_row():
    R = np.full((50, 10_000), -np.inf)
    R[:, 7777] = -1
    mdp = families.from_outcomes(np.zeros((50, 10_000, 1), int), 1, R)
    assert len(mdp.dynamics.rows.reward) == 50
    solution = planners.solve(mdp, 0.5)
    assert (solution.policy == 7777).all()
    assert (solution.q[:, 7777] == pytest.approx(-2)) and np.isinf(solution.q).sum() == 50 * 9999  # noqa: PT018


def test_a_move_to_an_absorbing_state_in_another_piece_of_a_large_env():
    """The landing pays nothing and has no way out, but is not flagged as an ending. Envs are read in pieces."""
    letters = np.full((140, 140), "#")
    letters[0, :2], letters[-1, -1] = ["S", "T"], "x"
    env = make(layout=letters, tiles={"T": Tile(teleport="x", reward=5), "x": Tile()}, bump_reward=0)
    assert planners.solve(env, 1).values[0] == pytest.approx(5)
    assert planners.outcomes(env, planners.solve(env, 1).policy).never == 1
