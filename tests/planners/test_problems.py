"""The classic problems against their sources. Figures are from Sutton and Barto, 2nd edition."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import planners
from planners import problems


def test_the_car_rental_takes_the_steps_of_figure_4_2():
    solution = planners.policy_iteration(problems.car_rental(), initial_policy=lambda cars: 0, history=True)
    changes = np.count_nonzero(np.diff(solution.history.policies, axis=0), axis=1)
    assert changes[changes > 0].tolist() == [318, 272, 79, 8]
    assert [solution.action(cars) for cars in [(20, 0), (0, 20), (0, 0), (20, 20)]] == [5, -4, 0, 0]

    def lot(requests, returns):
        """Over all pairs of counts, far into the tails."""
        cars, asked, back = np.ogrid[:21, :60, :60]
        chance, rented = stats.poisson.pmf(asked, requests) * stats.poisson.pmf(back, returns), np.minimum(cars, asked)
        evening = np.minimum(cars - rented + back, 20)
        return np.stack([(chance * (evening == n)).sum((1, 2)) for n in range(21)], 1), 10 * (chance * rented).sum(
            (1, 2)
        )

    (first, first_income), (second, second_income) = lot(3, 3), lot(4, 2)
    morning = first_income[:, None] + second_income + 0.9 * first @ solution.values.reshape(21, 21) @ second.T
    for i, j in solution.states:
        q = {m: morning[min(i - m, 20), min(j + m, 20)] - 2 * abs(m) for m in range(-min(j, 5), min(i, 5) + 1)}
        assert (solution.action((i, j)), solution.value((i, j))) == (max(q, key=q.get), pytest.approx(max(q.values())))


def test_the_gambler_of_example_4_3():
    def bold(capital, depth=60):
        """Staking all that is useful is optimal against the odds."""
        if capital in (0, 100) or not depth:
            return capital / 100
        return 0.4 * bold(2 * capital, depth - 1) if capital <= 50 else 0.4 + 0.6 * bold(2 * capital - 100, depth - 1)

    solution = planners.solve(problems.gambler())
    assert [solution.value(capital) for capital in (25, 50, 75)] == pytest.approx([0.16, 0.4, 0.64], abs=1e-6)
    assert solution.values[:100] == pytest.approx(list(map(bold, range(100))), abs=1e-6)
    assert planners.solve(problems.gambler(0.6, goal=10)).value(3) == pytest.approx((1 - 1.5**-3) / (1 - 1.5**-10))


def test_blackjack_has_the_policy_of_figure_5_2():
    solution = planners.solve(problems.blackjack())
    sticks_from = {0: [17, 13, 13, 12, 12, 12, 17, 17, 17, 17], 1: [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]}
    for ace, by_card in sticks_from.items():
        for showing, least in enumerate(by_card, 1):
            hits = [solution.action((total, showing, ace)) for total in range(12, 22)]
            assert hits == [total < least for total in range(12, 22)]


@pytest.mark.slow
def test_blackjack_agrees_with_gymnasiums():
    env, solution = gym.make("Blackjack-v1"), planners.solve(problems.blackjack())
    env.reset(seed=0)
    totals = [planners.rollout(env, solution).total_reward for _ in range(30_000)]
    assert abs(np.mean(totals) - solution.start_value) < 3 * stats.sem(totals)


def test_the_forest_has_the_values_in_pymdptoolboxs_manual():
    assert planners.solve(problems.forest()).values == pytest.approx([26.244, 29.484, 33.484])


def test_the_gamblers_ties():
    """Each stake that the mask lists is optimal by the closed form of bold play, and no other is."""

    def bold(capital, depth=80):
        if capital in (0, 100) or not depth:
            return capital / 100
        return 0.4 * bold(2 * capital, depth - 1) if capital <= 50 else 0.4 + 0.6 * bold(2 * capital - 100, depth - 1)

    gambler = problems.gambler()
    solution = planners.solve(gambler, tol=1e-10)
    for capital in range(1, 100):
        stakes = range(1, min(capital, 100 - capital) + 1)
        best = [s for s in stakes if 0.4 * bold(capital + s) + 0.6 * bold(capital - s) > bold(capital) - 1e-12]
        assert np.array(gambler.actions)[solution.optimal_actions[capital]].tolist() == best
        assert solution.action(capital) in best
