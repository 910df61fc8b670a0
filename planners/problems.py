"""Classic problems, each written as a short use of an `MDP` constructor that you can copy."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from .model.mdp import MDP
from .runtime.arrays import Array

__all__ = ["blackjack", "car_rental", "forest", "gambler"]
type Outcomes = Iterator[tuple[Any, ...]]


def gambler(p_heads: float = 0.4, goal: int = 100, gamma: float = 1.0) -> MDP:
    """Sutton and Barto's Example 4.3. A state is the capital and an action the stake; reaching the goal pays 1.

    Against the odds many stakes tie, so a solution's policy is one of many, and need not be the one that the book
    draws. `optimal_actions` marks them all.

    Args:
        p_heads: The chance of winning a flip.
        goal: The capital to reach. Episodes start at any capital between 0 and this.
        gamma: The discount.

    Examples:
        >>> import planners
        >>> from planners.problems import gambler
        >>> solution = planners.solve(gambler())
        >>> round(solution.value(50), 6)
        0.4
        >>> [stake for stake, ties in zip(solution.actions, solution.optimal_actions[51]) if ties]
        [1, 49]
    """

    def flip(capital: int, stake: int) -> Outcomes:
        yield p_heads, capital + stake, 1 if capital + stake == goal else 0
        yield 1 - p_heads, capital - stake, 0

    def stakes(capital: int) -> range:
        return range(1, min(capital, goal - capital) + 1)

    return MDP.from_function(flip, list(range(1, goal)), stakes, gamma=gamma)


def forest(S: int = 3, r1: float = 4, r2: float = 2, p: float = 0.1, gamma: float = 0.9) -> MDP:
    """pymdptoolbox's forest, with its names. A state is the forest's age, and the actions are "wait" and "cut".

    Args:
        S: The number of ages. Episodes start at age 0 and never end.
        r1: The reward for waiting at the oldest age.
        r2: The reward for cutting at the oldest age. At age 0 cutting pays nothing, and at the others 1.
        p: The chance of a fire, which resets the age.
        gamma: The discount.

    Examples:
        >>> import planners
        >>> from planners.problems import forest
        >>> planners.solve(forest(S=10)).action(1)
        'wait'
    """

    def year(age: int, action: str) -> Outcomes:
        is_oldest = age == S - 1
        if action == "cut":
            yield 1.0, 0, r2 if is_oldest else min(age, 1)
        else:
            reward = r1 if is_oldest else 0
            yield p, 0, reward
            yield 1 - p, min(age + 1, S - 1), reward

    if S < 2:
        raise ValueError(f"a forest needs at least 2 ages, not S={S}")
    return MDP.from_function(year, {age: float(age == 0) for age in range(S)}, ["wait", "cut"], gamma=gamma)


def car_rental(
    max_cars: int = 20,
    max_move: int = 5,
    requests: tuple[float, float] = (3, 4),
    returns: tuple[float, float] = (3, 2),
    rent: float = 10,
    move_cost: float = 2,
    gamma: float = 0.9,
) -> MDP:
    """Sutton and Barto's Example 4.2, Jack's car rental, with whole Poisson tails.

    A state is the pair of the numbers of cars at the two lots in the evening, so `values.reshape(21, 21)` has a
    row for each number at the first lot. An action is the number of cars moved overnight from there to the second.

    Args:
        max_cars: The room at each lot.
        max_move: The most cars that can be moved in a night.
        requests: The mean number of requests a day at each lot.
        returns: The mean number of returns a day at each lot.
        rent: What a rented car earns.
        move_cost: What a moved car costs.
        gamma: The discount.

    Examples:
        >>> import planners
        >>> from planners.problems import car_rental
        >>> solution = planners.solve(car_rental())
        >>> solution.action((20, 0)), round(solution.value((0, 0)), 1), round(solution.value((20, 20)), 1)
        (5, 421.4, 637.0)
    """

    def day(lot: int) -> tuple[Array, Array]:
        """For each number of cars in the morning: the chance of each number in the evening, and the expected income."""
        evening = np.zeros((max_cars + 1, max_cars + 1))
        income = np.zeros(max_cars + 1)
        for cars in range(max_cars + 1):
            for rented, chance in _poisson(requests[lot], most=cars):
                income[cars] += chance * rented * rent
                for returned, share in _poisson(returns[lot], most=max_cars - cars + rented):
                    evening[cars, cars - rented + returned] += chance * share
        return evening, income

    # The afterstate is the pair of the numbers of cars in the morning, as the book suggests in section 6.8.
    first_evening, first_income = day(0)
    second_evening, second_income = day(1)
    states = list(product(range(max_cars + 1), repeat=2))
    most_moved = min(max_move, max_cars)
    moved = np.arange(-most_moved, most_moved + 1)
    first, second = np.transpose(states)[:, :, None]
    is_possible = (first >= moved) & (second >= -moved)
    first = (first - moved).clip(0, max_cars)
    second = (second + moved).clip(0, max_cars)
    rewards = first_income[first] + second_income[second] - move_cost * abs(moved)
    return MDP.from_afterstates(
        T=np.kron(first_evening, second_evening),
        R=np.where(is_possible, rewards, -np.inf),
        afterstates=first * (max_cars + 1) + second,
        states=states,
        actions=moved.tolist(),
        gamma=gamma,
        start=states,
    )


def _poisson(mean: float, most: int) -> list[tuple[int, float]]:
    """Each count with its chance, where the counts beyond `most` are cut down to it."""
    chances = [math.exp(-mean) * math.prod(mean / k for k in range(1, count + 1)) for count in range(most)]
    return list(enumerate([*chances, max(1 - sum(chances), 0.0)]))


_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_STICK = 0
_HIT = 1


def blackjack(dealer_sticks: int = 17, gamma: float = 1.0) -> MDP:
    """Sutton and Barto's Example 5.1, with the states and actions of Gymnasium's `Blackjack-v1`.

    A state is (the player's sum, the dealer's card, 1 if an ace counts 11), and the actions are 0 to stick and 1 to
    hit. A natural wins unless the dealer has one too. A state cannot tell a natural from a 21 with an ace that took
    a hit, so a hit that makes the latter sticks in the same step.

    Args:
        dealer_sticks: The least sum on which the dealer takes no card.
        gamma: The discount.

    Examples:
        >>> import planners
        >>> from planners.problems import blackjack
        >>> solution = planners.solve(blackjack())
        >>> solution.action((16, 10, 0)), round(solution.start_value, 4)
        (1, -0.0431)
    """

    @cache
    def dealers_sum(total: int, ace: int) -> dict[int, float]:
        """The chance of each final sum, where going bust counts as 0."""
        if total >= dealer_sticks:
            return {total if total <= 21 else 0: 1.0}
        final = defaultdict[int, float](float)
        for card, chance in _CARDS.items():
            for end, share in dealers_sum(*_add(total, ace, card)).items():
                final[end] += chance * share
        return final

    def showdown(state: tuple[int, int, int], chance: float) -> Outcomes:
        total, showing, _ = state
        for dealer, share in dealers_sum(*_add(0, 0, showing)).items():
            if total == dealer:
                yield chance * share, state, 0, True
            else:
                yield chance * share, state, 1 if total > dealer else -1, True

    def play(state: tuple[int, int, int], action: int) -> Outcomes:
        total, showing, ace = state
        if action == _STICK and (total, ace) == (21, 1):
            both_natural = _CARDS[11 - showing] if showing in (1, 10) else 0
            yield both_natural, state, 0, True
            yield 1 - both_natural, state, 1, True
        elif action == _STICK:
            yield from showdown(state, 1.0)
        else:
            for card, chance in _CARDS.items():
                new_total, new_ace = _add(total, ace, card)
                if (new_total, new_ace) == (21, 1):
                    yield from showdown((21, showing, 1), chance)
                else:
                    is_bust = new_total > 21
                    yield chance, (new_total, showing, new_ace), -1 if is_bust else 0, is_bust

    deal = defaultdict[tuple[int, int, int], float](float)
    for first, second, showing in product(_CARDS, repeat=3):
        total, ace = _add(*_add(0, 0, first), second)
        deal[total, showing, ace] += _CARDS[first] * _CARDS[second] * _CARDS[showing]
    return MDP.from_function(play, deal, [_STICK, _HIT], gamma=gamma)


def _add(total: int, ace: int, card: int) -> tuple[int, int]:
    """A hand's sum, and whether an ace counts 11 in it, after one more card."""
    hard = total - 10 * ace + card  # with every ace as 1
    has_ace = ace == 1 or card == 1
    if has_ace and hard <= 11:
        return hard + 10, 1
    return hard, 0
