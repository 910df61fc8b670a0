"""Slow, plain and independent answers: exact fractions, and every policy tried."""

from fractions import Fraction
from itertools import product

import numpy as np

INF = float("inf")


class Refused(Exception):
    """At gamma 1, some policy's total is unbounded above or undefined."""


def random_table(seed):
    """A small model with mixed signs, ties, unreachable states, free loops and missing actions."""
    rng = np.random.default_rng(seed)
    n_states, n_actions = int(rng.integers(1, 6)), int(rng.integers(1, 4))
    menus = [[0, 0, 0, -1, 1, 2], [-1], [0, -1, -2], [0], [-3, -2, -1, 0, 0.5], [-1000, -0.125, 0, 7]]
    step_rewards, final_rewards = menus[rng.integers(len(menus))], [-2, 0, 0, 1, 1, 5]
    splits = [[1], [1], [0.5, 0.5], [0.25, 0.75], [0.125, 0.125, 0.75], [1 / 1024, 1023 / 1024]]
    ending_chance = rng.choice([0, 0.1, 0.3])

    def transition(probability):
        ends = bool(rng.random() < ending_chance)
        return (
            probability,
            int(rng.integers(n_states)),
            float(rng.choice(final_rewards if ends else step_rewards)),
            ends,
        )

    def actions(state):
        if rng.random() < 0.1:
            return {action: [(1.0, state, 0.0, bool(rng.integers(2)))] for action in range(n_actions)}
        kept = [action for action in range(n_actions) if rng.random() < 0.85] or [n_actions - 1]
        return {action: [transition(p) for p in splits[rng.integers(len(splits))]] for action in kept}

    return {state: actions(state) for state in range(n_states)}


def solve_linear(matrix, right):
    """Gauss-Jordan elimination in fractions."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for column in range(len(rows)):
        pivot = next(r for r in range(column, len(rows)) if rows[r][column])
        rows[column], rows[pivot] = rows[pivot], rows[column]
        rows[column] = [x / rows[column][column] for x in rows[column]]
        for r, row in enumerate(rows):
            if r != column and row[column]:
                rows[r] = [x - row[column] * y for x, y in zip(row, rows[column], strict=True)]
    return [row[-1] for row in rows]


def chain_of(table, policy):
    """The moves, rewards and chances to end under a policy: an action, or a dict of chances, for each state."""
    n = len(table)
    moves, rewards, endings = [[Fraction(0)] * n for _ in range(n)], [Fraction(0)] * n, [Fraction(0)] * n
    for state in range(n):
        weights = policy[state] if isinstance(policy[state], dict) else {policy[state]: 1}
        for action, weight in weights.items():
            for probability, successor, reward, ends in table[state][action]:
                chance = Fraction(weight) * Fraction(probability)
                rewards[state] += chance * Fraction(reward)
                if ends:
                    endings[state] += chance
                else:
                    moves[state][successor] += chance
    return moves, rewards, endings


def closed_classes(moves, rewards, endings):
    """What each state can reach, and the reward per step in each state that recurs forever."""
    n = len(moves)
    reach = [{s} | {t for t in range(n) if moves[s][t]} for s in range(n)]
    for via, s in product(range(n), repeat=2):
        if via in reach[s]:
            reach[s] |= reach[via]
    gains = {}
    for s in range(n):
        if s not in gains and all(s in reach[t] and not endings[t] for t in reach[s]):
            members = sorted(reach[s])
            balance = [[moves[i][j] - (i == j) for i in members] for j in members[1:]]
            shares = solve_linear([[Fraction(1)] * len(members), *balance], [1] + [0] * len(balance))
            gains |= dict.fromkeys(members, sum(share * rewards[i] for share, i in zip(shares, members, strict=True)))
    return reach, gains


def policy_values(table, policy, gamma):
    moves, rewards, endings = chain_of(table, policy)
    values = {}
    if gamma == 1:
        reach, gains = closed_classes(moves, rewards, endings)
        if any(gain > 0 or (gain == 0 and rewards[s]) for s, gain in gains.items()):
            raise Refused
        values = dict.fromkeys(gains, 0)
        values |= {s: -INF for s in table if any(gains.get(t, 0) < 0 for t in reach[s])}
    rest = [s for s in table if s not in values]
    system = [[(i == j) - Fraction(gamma) * moves[i][j] for j in rest] for i in rest]
    values |= zip(rest, solve_linear(system, [rewards[s] for s in rest]), strict=True)
    return [values[s] for s in table]


def policy_gains(table, policy):
    moves, rewards, endings = chain_of(table, policy)
    gains = closed_classes(moves, rewards, endings)[1]
    rest = [s for s in table if s not in gains]
    system = [[(i == j) - moves[i][j] for j in rest] for i in rest]
    gains |= zip(rest, solve_linear(system, [sum(moves[i][j] * gains[j] for j in gains) for i in rest]), strict=True)
    return [gains[s] for s in table]


def best_of_all_policies(table, measure):
    return [max(column) for column in zip(*map(measure, product(*table.values())), strict=True)]


def optimal_values(table, gamma):
    return best_of_all_policies(table, lambda policy: policy_values(table, policy, gamma))


def distance(values, exact):
    """The exact largest difference, where -inf equals only itself."""
    pairs = zip(values, exact, strict=True)
    return max(0 if a == b else INF if -INF in (a, b) else abs(Fraction(a) - Fraction(b)) for a, b in pairs)


def textbook_q(P, values, gamma, state, action):
    return sum(p * (reward + (0 if ends else gamma * values[to])) for p, to, reward, ends in P[state][action])


def swept_values(P, gamma, policy=None):
    """The book's loop in place, for the best actions or a policy's, until the values have all but stopped."""
    values, change = [0.0] * len(P), 1
    while change > 1e-13:
        before = values.copy()
        for state in P:
            actions = P[state] if policy is None else [policy[state]]
            values[state] = max(textbook_q(P, values, gamma, state, action) for action in actions)
        change = max(abs(new - old) for new, old in zip(values, before, strict=True))
    return values
