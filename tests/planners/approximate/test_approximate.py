import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import planners
from tests import oracles
from tests.worlds import make

ENV = make(shape=(12, 12), slip=0.2, walls=[(5, 5)], gamma=0.9)
POSITIONS = np.column_stack(np.divmod(np.arange(144), 12))


def true_error(solution):
    return abs(solution.values - oracles.swept_values(ENV.P, solution.gamma)).max()


@pytest.mark.parametrize("seed", range(30))
def test_singleton_groups_are_exact(seed):
    P = oracles.random_table(seed)
    aggregation = planners.aggregate(P, -np.arange(len(P)))
    lifted, exact = aggregation.lift(planners.solve(aggregation.mdp, 0.9)), oracles.optimal_values(P, 0.9)
    assert oracles.distance(lifted.values, exact) <= lifted.error_bound <= 1e-6
    assert oracles.distance(oracles.policy_values(P, lifted.policy.tolist(), 0.9), exact) <= 1e-6


def test_coarse_groups_have_an_honest_bound():
    aggregation = planners.aggregate(ENV, POSITIONS // 3 @ [4, 1])
    lifted = aggregation.lift(planners.solve(aggregation.mdp))
    assert (aggregation.mdp.n_states, lifted.gamma) == (16, 0.9)
    assert 1 < true_error(lifted) <= lifted.error_bound
    with pytest.raises(ValueError, match="needs gamma below 1"):
        aggregation.lift(planners.solve(aggregation.mdp, 1))


@pytest.mark.parametrize(
    ("features", "regressor"),
    [
        (np.eye(144), None),
        (sparse.identity(144), None),
        (np.eye(144), LinearRegression()),
        (POSITIONS, KNeighborsRegressor(1)),
    ],
)
def test_features_that_tell_all_states_apart_are_exact(features, regressor):
    solution = planners.fitted_value_iteration(ENV, features, regressor=regressor)
    assert true_error(solution) - 1e-7 <= solution.error_bound <= 1e-6
    assert planners.regret(ENV, solution.policy).max() <= 1e-6
    assert not hasattr(regressor, "n_features_in_")
    assert pickle.loads(pickle.dumps(solution)).regressor.predict(features)[0] == pytest.approx(solution.values[0])


@pytest.mark.parametrize(
    "options",
    [
        {"regressor": KNeighborsRegressor(3), "sample": 50},
        {"regressor": DecisionTreeRegressor(max_depth=4, random_state=0)},
        {"sample": range(0, 144, 2)},
    ],
)
def test_poor_features_have_an_honest_bound(options):
    solution = planners.fitted_value_iteration(ENV, lambda state: [1, *POSITIONS[state]], **options)
    assert 1 < true_error(solution) <= solution.error_bound


@pytest.mark.parametrize("gamma", [0.84, 0.99])
def test_divergence_raises(gamma):
    """After Tsitsiklis & Van Roy 1996: each fit multiplies the weight by 6 gamma / 5."""
    with pytest.raises(planners.ConvergenceError, match="diverged"):
        planners.fitted_value_iteration([[[(1, 1, 1, False)]], [[(1, 1, 1, False)]]], [[1], [2]], gamma)


def test_bad_input():
    with pytest.raises(ValueError, match="groups must be 144 numbers"):
        planners.aggregate(ENV, [0])
    for options, message in [
        ({"gamma": 1}, "below 1"),
        ({"sample": [144]}, "sample must be"),
        ({"features": [[1]]}, "features must"),
    ]:
        with pytest.raises(ValueError, match=message):
            planners.fitted_value_iteration(ENV, **{"features": POSITIONS, **options})


def test_sparse_features_fit_as_dense_ones_do():
    env, rng = make(shape=(12, 12), slip=0.2), np.random.default_rng(0)
    features = rng.random((144, 30)) * (rng.random((144, 30)) < 0.15)
    dense, thin = (planners.fitted_value_iteration(env, form(features), 0.5) for form in (np.array, sparse.csr_array))
    assert thin.values == pytest.approx(dense.values, abs=1e-6)
