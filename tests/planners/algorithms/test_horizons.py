"""Questions within a limit on the steps, against plain loops over P."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import planners
from tests import oracles
from tests.worlds import make


def test_frozen_lake_within_its_time_limit():
    env = gym.make("FrozenLake-v1")
    best = planners.solve(env, 0.99)
    assert planners.outcomes(env, best, horizon=100).endings[15] == pytest.approx(0.740165, abs=5e-7)
    assert planners.evaluate_policy(env, best, 1, horizon=100).start_value == pytest.approx(0.740165, abs=5e-7)
    assert planners.outcomes(env, best).endings[15] == pytest.approx(0.823529, abs=5e-7)
    assert planners.regret(env, best, 1, horizon=100, start=0) == pytest.approx(0.74419029 - 0.740165, abs=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_against_plain_loops(seed):
    P, rng = oracles.random_table(seed), np.random.default_rng(seed)
    gamma, horizon, mdp = [1, 0.5][seed % 2], int(rng.integers(1, 6)), planners.MDP.from_P(oracles.random_table(seed))
    plan = planners.backward_induction(mdp, horizon + 1, 0.25)
    chances = {s: dict(zip(P[s], rng.dirichlet(np.ones(len(P[s]))), strict=True)) for s in P}
    policy, at = (plan, lambda t, s: {plan.action(s, t): 1}) if seed % 3 == 0 else (chances, lambda t, s: chances[s])

    own = best = [0.0] * len(P)
    for t in reversed(range(horizon)):
        q = {(s, a): oracles.textbook_q(P, own, gamma, s, a) for s in P for a in P[s]}
        own = [sum(p * q[s, a] for a, p in at(t, s).items()) for s in P]
        best = [max(oracles.textbook_q(P, best, gamma, s, a) for a in P[s]) for s in P]
    evaluation = planners.evaluate_policy(mdp, policy, gamma, horizon=horizon)
    assert evaluation.values == pytest.approx(own, abs=2 * evaluation.error_bound)
    assert [evaluation.q[pair] for pair in q] == pytest.approx(list(q.values()))
    assert planners.regret(mdp, policy, gamma, horizon=horizon) == pytest.approx(np.subtract(best, own), abs=1e-9)

    if mdp.dynamics.ended[0]:
        return
    present, visits, endings, ended_from = {0: 1.0}, np.zeros((2, len(P))), np.zeros(len(P)), np.zeros(len(P))
    for t in range(horizon):
        later = Counter()
        for s, mass in present.items():
            visits[:, s] += mass, mass * gamma**t
            for weight, (p, to, _, ends) in ((w, outcome) for a, w in at(t, s).items() for outcome in P[s][a]):
                if ends:
                    endings[to], ended_from[s] = endings[to] + mass * weight * p, ended_from[s] + mass * weight * p
                else:
                    later[to] += mass * weight * p
        present = later
    ends = planners.outcomes(mdp, policy, start=0, horizon=horizon)
    assert [*ends.endings, *ends.ended_from] == pytest.approx([*endings, *ended_from])
    assert (ends.never, ends.expected_steps) == pytest.approx((sum(present.values()), visits[0].sum()))
    assert planners.occupancy(mdp, policy, gamma, start=0, horizon=horizon) == pytest.approx(visits[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizon": 0}, "horizon must be"),
        ({"horizon": 2.5}, "horizon must be"),
        ({"horizon": 9}, "covers 3 steps"),
        ({"horizon": 3, "method": "exact"}, "leave out method"),
        ({}, "pass horizon="),
    ],
)
def test_bad_horizons(arguments, message):
    with pytest.raises(ValueError, match=message):
        planners.evaluate_policy(make(), planners.backward_induction(make(), 3), **arguments)
