"""Textbook models from control and economics. The seed varies their prices and rates a little."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, stats
from workloads import Workload, from_outcomes


def _varied(seed: int, *numbers: float) -> np.ndarray:
    return np.array(numbers) * np.random.default_rng(seed).uniform(0.9, 1.1, len(numbers))


def _left_after_demand(places: int, mean: float) -> tuple[np.ndarray, np.ndarray]:
    """For each stock, the chance of each remainder after Poisson demand, and the expected sales."""
    stock = np.arange(places + 1)
    left = stats.poisson.pmf(stock[:, None] - stock, mean)
    left[:, 0] = stats.poisson.sf(stock - 1, mean)
    return left, stock - left @ stock


def _through_afterstates(outcomes, afterstate: np.ndarray, R: np.ndarray, gamma: float) -> Workload:
    """Each action leads to a row of `outcomes`. An unavailable one has a reward of -inf and an empty row."""
    pair = np.flatnonzero(-np.inf < R).astype(np.int32)
    ones = np.ones(len(pair)), (pair, afterstate.ravel()[pair].astype(np.int32))
    T = sparse.csr_array(ones, (R.size, outcomes.shape[0])) @ sparse.csr_array(outcomes)
    T.sort_indices()
    return Workload(T, R, gamma)


def car_rental(seed: int | None = None) -> Workload:
    """Example 4.2 of Sutton and Barto, with whole Poisson tails. Without a seed, the book's own numbers."""
    rates = (3, 3, 4, 2) if seed is None else _varied(seed, 3, 3, 4, 2)
    lots = []
    for requests, returns in (rates[:2], rates[2:]):
        left, rented = _left_after_demand(20, requests)
        lots.append((left @ _left_after_demand(20, returns)[0][::-1, ::-1], rented))
    first, second = np.divmod(np.arange(441)[:, None], 21)
    moved = np.arange(-5, 6)
    possible = (first >= moved) & (second >= -moved)
    first, second = (first - moved).clip(0, 20), (second + moved).clip(0, 20)
    R = np.where(possible, 10 * (lots[0][1][first] + lots[1][1][second]) - 2 * abs(moved), -np.inf)
    return _through_afterstates(np.kron(lots[0][0], lots[1][0]), first * 21 + second, R, 0.9)


def savings(seed: int) -> Workload:
    """Next period's assets are chosen among 400 levels. Income follows Tauchen's chain, and utility is log."""
    interest, shock = _varied(seed, 0.03, 0.1)
    assets, log_income = np.linspace(0, 20, 400), np.linspace(-3, 3, 7) * shock / np.sqrt(1 - 0.9**2)
    edges = np.r_[-np.inf, (log_income[1:] + log_income[:-1]) / 2, np.inf]
    chain = np.diff(stats.norm.cdf((edges - 0.9 * log_income[:, None]) / shock))
    wealth, income = np.divmod(np.arange(2800)[:, None], 7)
    consumed = (1 + interest) * assets[wealth] + np.exp(log_income[income]) - assets
    R = np.where(consumed > 0, np.log(consumed.clip(1e-300)), -np.inf)
    return _through_afterstates(sparse.kron(sparse.identity(400), chain), np.arange(400) * 7 + income, R, 0.96)


def inventory(seed: int) -> Workload:
    """300 places, orders of up to 100 with a fixed cost, and Poisson demand of about 20."""
    demand, price, fixed_cost, holding_cost = _varied(seed, 20, 5, 40, 0.1)
    left, sold = _left_after_demand(300, demand)
    ordered = np.arange(101)
    stock = np.arange(301)[:, None] + ordered
    profit = price * sold[stock.clip(max=300)] - 2 * ordered - fixed_cost * (ordered > 0) - holding_cost * stock
    return _through_afterstates(left, stock, np.where(stock <= 300, profit, -np.inf), 0.99)


def forest(seed: int, n_states: int = 200_000) -> Workload:
    """pymdptoolbox's example: wait for an older forest, at the risk of fire, or cut it now."""
    (fire,), age = _varied(seed, 0.1), np.arange(n_states)
    older = np.column_stack([0 * age, (age + 1).clip(max=n_states - 1)]).repeat(2, axis=0)
    R = np.column_stack([0 * age, age > 0]).astype(float)
    R[-1] = 4, 2
    return Workload(from_outcomes(np.tile([[fire, 1 - fire], [1, 0]], (n_states, 1)), older, n_states), R, 0.99)


def engine_replacement(seed: int, n_states: int = 20_000) -> Workload:
    """Wear grows by 0, 1 or 2 and costs in proportion. Replacing the engine resets it."""
    (upkeep, price), wear = _varied(seed, 0.001, 10), np.arange(n_states)
    successors = (np.column_stack([wear, 0 * wear]).reshape(-1, 1) + np.arange(3)).clip(max=n_states - 1)
    R = -np.column_stack([upkeep * wear, np.full(n_states, price)])
    return Workload(from_outcomes(np.tile([0.35, 0.6, 0.05], (2 * n_states, 1)), successors, n_states), R, 0.9999)


def queue(seed: int, n_states: int = 20_000) -> Workload:
    """One server with three rates around the arrival rate. Waiting and speed both cost."""
    (waiting_cost, speed_cost), jobs = _varied(seed, 0.001, 1), np.arange(n_states)
    arrival, rates = 0.4, np.array([0.3, 0.4, 0.5])
    chances = np.column_stack([np.full(3, arrival), rates, 1 - arrival - rates])
    successors = (jobs[:, None] + [1, -1, 0]).clip(0, n_states - 1).repeat(3, axis=0)
    R = -waiting_cost * jobs[:, None] - speed_cost * np.array([0, 0.3, 1])
    return Workload(from_outcomes(np.tile(chances, (n_states, 1)), successors, n_states), R, 0.9999)


def slow_queue(seed: int, n_states: int = 12_000) -> Workload:
    """A queue whose best rate changes at two far thresholds. Speed costs by its square."""
    (waiting_cost, speed_cost), jobs = _varied(seed, 10, 20), np.arange(n_states)
    arrival, rates = 0.34, np.array([0.2, 0.35, 0.5])
    chances = np.column_stack([np.full(3, arrival), rates, 1 - arrival - rates])
    successors = (jobs[:, None] + [1, -1, 0]).clip(0, n_states - 1).repeat(3, axis=0)
    R = -waiting_cost * jobs[:, None] / n_states - speed_cost * rates**2
    return Workload(from_outcomes(np.tile(chances, (n_states, 1)), successors, n_states), R, 0.9999)


def mountain_car(seed: int, side: int = 300) -> Workload:
    """Example 10.1 of Sutton and Barto, interpolated bilinearly on a grid of positions and speeds."""
    (power,), state = _varied(seed, 0.001), np.arange(side**2)[:, None]
    position, speed = np.linspace(-1.2, 0.6, side)[state // side], np.linspace(-0.07, 0.07, side)[state % side]
    arrived = np.broadcast_to(position >= 0.5, (side**2, 3))
    speed = (speed + power * np.arange(-1, 2) - 0.0025 * np.cos(3 * position)).clip(-0.07, 0.07)
    position = (position + speed).clip(-1.2, 0.6)
    speed = np.where(position <= -1.2, 0, speed)
    place = np.stack([(position + 1.2) / 1.8, (speed + 0.07) / 0.14], axis=-1).reshape(-1, 1, 2) * (side - 1)
    corners = place.astype(int).clip(max=side - 2) + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    chances, successors = (1 - abs(place - corners)).clip(0).prod(axis=2), corners @ [side, 1]
    chances[arrived.ravel()], successors[arrived.ravel()] = 0.25, state.repeat(3, axis=0)[arrived.ravel()]
    return Workload(from_outcomes(chances, successors, side**2), np.where(arrived, 0.0, -1.0), 0.999)


CONTROL: dict[str, Callable[[int], Workload]] = {
    "car rental": car_rental,
    "savings": savings,
    "inventory": inventory,
    "forest": forest,
    "engine replacement": engine_replacement,
    "one queue": queue,
    "slow queue": slow_queue,
    "mountain car": mountain_car,
}
