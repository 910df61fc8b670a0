"""Many cliffs that lead to many starts. The same world's P, which lists every start, is the oracle."""

import numpy as np
import pytest

import planners
from tests.worlds import make


def cliffs(side, seed, goal=True):
    cells = np.random.default_rng(seed).choice(list(".C#"), (side, side), p=[0.8, 0.12, 0.08])
    cells[0, :3] = list("G..") if goal else "."
    return ["".join(row) for row in cells]


WORLDS = {
    "plain": {"layout": cliffs(7, 0), "slip": 0.3},
    "falling pays": {"layout": cliffs(7, 1), "slip": 0.1, "pit_reward": -0.5},
    "free steps": {"layout": cliffs(6, 2), "slip": 0.2, "step_reward": 0, "pit_reward": 0},
    "a start is a goal": {"layout": ["G.C.", ".C..", "..X."], "start": [(0, 0), (2, 3), (0, 3)], "slip": 0.4},
    "layers": {"layout": ["$.C", ".C."], "random_goal": [(0, 1), (1, 2)], "slip": 0.2, "pit_reward": -2},
    "an exit": {"layout": ["..C+", ".C..", "...."], "tiles": {"+": {"exit_reward": 3}}, "slip": 0.4},
}


@pytest.fixture
def both(monkeypatch):
    monkeypatch.setattr("gridworld_env.world.afterstates.count_afterstates", lambda world: world.space.n_scenes)

    def models(world):
        shared, listed = make(**world), make(**world)
        assert listed.P
        shared, listed = planners.MDP.from_env(shared), planners.MDP.from_env(listed)
        assert shared.dynamics.n_afterstates > listed.dynamics.n_afterstates == 0
        return shared, listed

    return models


def near(expected, tolerance=3e-6):
    return pytest.approx(expected, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize("gamma", [0, 0.5, 0.99, 1])
@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_solving(both, world, gamma):
    shared, listed = both(world)
    expected = planners.solve(listed, gamma, tol=1e-8)
    for solve in (planners.solve, planners.value_iteration, planners.policy_iteration):
        solution = solve(shared, gamma)
        assert solution.values == near(expected.values, solution.error_bound + 1e-8)
        assert (solution.q, solution.gamma) == (near(expected.q), gamma)
        assert planners.regret(listed, solution, gamma).max() <= 1e-6
    again = planners.policy_iteration(shared, gamma, initial_policy=expected, history=True)
    warm = planners.solve(shared, gamma, initial_values=expected)
    assert (again.history.values[0], warm.values) == (near(expected.values), near(expected.values))
    assert planners.bellman_backup(shared, expected, gamma) == near(expected.values)
    plans = [
        planners.backward_induction(model, 9, gamma, final_values=np.arange(model.n_states)) for model in both(world)
    ]
    assert plans[0].values == near(plans[1].values)


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_analysing(both, world, gamma):
    def answers(model):
        uniform = np.full((model.n_states, 4), 0.25)
        trace = planners.value_iteration(model, gamma, sweep="synchronous", history=True).history.values[:4]
        T, R = model.to_arrays()
        ends = [
            array for limit in (None, 7) for array in vars(planners.outcomes(model, uniform, horizon=limit)).values()
        ]
        ends += [measure(model, uniform, gamma, horizon=7) for measure in (planners.regret, planners.occupancy)]
        return (
            planners.regret(model, uniform, gamma),
            planners.occupancy(model, uniform, gamma),
            trace,
            T.toarray(),
            R,
            *ends,
        )

    for shared, listed in zip(*map(answers, both(world)), strict=True):
        assert shared == near(listed)


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_soft_and_approximate_values(both, world):
    def answers(model):
        states = np.arange(model.n_states)
        blocks = planners.aggregate(model, states // 2)
        lifted = blocks.lift(planners.solve(blocks.mdp, 0.9))
        fitted = planners.fitted_value_iteration(model, np.c_[states**0, states], 0.5, sample=8)
        soft = planners.soft_value_iteration(model, 0.9)
        assert abs(lifted.values - planners.solve(model, 0.9).values).max() <= lifted.error_bound
        return lifted.values, fitted.values, soft.values, soft.probabilities

    for shared, listed in zip(*map(answers, both(world)), strict=True):
        assert shared == near(listed)


def test_the_gain_counts_no_step_for_a_restart(both):
    shared, listed = map(
        planners.relative_value_iteration, both({"layout": [".C..", "...C"], "pit_reward": 5, "slip": 0.2})
    )
    assert (shared.gain, shared.values) == (near(listed.gain), near(listed.values, 1e-4))


def test_a_large_world_takes_room_for_its_cells_alone():
    env = make(layout=cliffs(150, 0))
    with pytest.raises(ValueError, match="pass the env itself"):
        env.P  # noqa: B018
    mdp = planners.MDP.from_env(env)
    assert len(mdp.dynamics.rows.successor) < 5 * env.nS
    solution, floor = planners.solve(mdp), env.desc == b"."
    stepping_down = env.to_grid(solution.q)[:-1, :, 1][floor[:-1] & (env.desc[1:] == b"C")]
    assert stepping_down == near(-100 + 0.99 * env.to_grid(solution.values)[floor].mean())
    with pytest.raises(ValueError, match="give the world fewer starts"):
        mdp.to_arrays()


def test_a_policy_that_never_ends(both):
    assert [planners.outcomes(model, [0] * 8).never for model in both({"layout": ["CC..", "...."]})] == near([1, 1])
