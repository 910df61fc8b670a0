"""Inspects a model, and picks the order in which Gauss-Seidel sweeps carry values furthest."""

import itertools
import math
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import if_repeated
from ..kernels.components import Components, by_levels, explore_ball, stays_within, strong_components
from ..kernels.graph import Graph, reverse
from ..kernels.rows import Rows, StepRewards
from ..kernels.search import Search, search, search_in_stages
from ..runtime.arrays import NOWHERE, Array, Index
from . import tuning
from .reachability import search_together
from .team import Team

_MOST_STEPS = 250  # that `explore_ball` can count


class Shape(Enum):
    MIXING = auto()  # each state soon leads everywhere, so no order is better than another
    FLOWING = auto()  # like a map: one large component, in which values flow outward from the rewards
    ONE_WAY = auto()  # few moves can be undone, so the components may be small


class Ordering(NamedTuple):
    """`cycles` and `optimistic` are set by the method that found the order, if sweeps alone are likely to do."""

    shape: Shape
    order: Array  # every state: the `n_live` that need solving, and then the others and the ghosts
    n_live: int
    cycles: Array | None = None  # of a topological order of the components: where the larger ones begin and stop
    optimistic: Array | None = None  # of the backward search: each value if every move went the best way
    rank: Array | None = None  # with it, each state's place in `order`
    is_borrowed: bool = False  # whether it was found for other rewards, of whose size `optimistic` then is

    @property
    def live(self) -> Array:
        return self.order[: self.n_live]


def as_numbered(n_states: int, n_ghosts: int = 0) -> Ordering:
    """For a model where no order is better than another."""
    return Ordering(Shape.MIXING, np.arange(n_states + n_ghosts, dtype=Index), n_states)


def shape_of(rows: Rows, width: int, team: Team) -> Shape:
    """From a few steps around a few states."""
    is_wide = len(rows.successor) > tuning.WIDE_STATE * rows.n_states
    mixes = is_wide or team.n_ghosts > max(rows.n_states / 2, tuning.BALL_STATES)
    n_found = n_two_way = 0
    if not mixes:
        for size, n_going_back in _balls(rows):
            n_found += size
            n_two_way += n_going_back
            mixes |= size == tuning.BALL_STATES
    if team.any(mixes and width > 1):
        return Shape.MIXING
    if team.size > 1 or n_two_way >= tuning.TWO_WAY_SHARE * n_found:
        return Shape.FLOWING
    return Shape.ONE_WAY


def _balls(rows: Rows) -> list[tuple[int, int]]:
    """What `explore_ball` finds around a few states. One that leads nowhere says nothing, so another is tried."""
    seen = np.zeros(rows.n_states, np.uint8)
    ball = np.empty(tuning.BALL_STATES, Index)
    n_wanted = min(tuning.SAMPLES, math.ceil(rows.n_states / len(ball)))
    balls: list[tuple[int, int]] = []
    for centre in itertools.chain(_centres(rows.n_states, n_wanted), _scattered(rows.n_states, tuning.SPARE_SAMPLES)):
        if len(balls) == n_wanted:  # which is 0 on a rank that has no states
            break
        size, n_going_back = explore_ball(rows, centre, tuning.BALL_STEPS, tuning.LIKELY, seen, ball)
        seen[ball[:size]] = 0
        if size > 1:
            balls.append((size, n_going_back))
    return balls


def order_states(
    rows: Rows,
    gamma: float,
    ended: Array,
    shape: Shape,
    steps: Callable[[], StepRewards],
    team: Team,
    components: Components | None = None,
) -> Ordering:
    """For a model with no state worth -inf. `steps` gives `rows.step_rewards`, and `components` spares finding them."""
    if shape is Shape.MIXING:
        return as_numbered(rows.n_states, team.n_ghosts)
    if shape is Shape.ONE_WAY:
        if components is None:
            components = strong_components(rows)
        largest = (components.cycles[1::2] - components.cycles[::2]).max(initial=0)
        if largest <= tuning.DENSE_COMPONENT or components.back_edges <= tuning.BACK_EDGE_SHARE * len(rows.successor):
            return Ordering(shape, by_levels(rows, components), rows.n_states, cycles=components.cycles)
        if not rows.ends.any() and largest == rows.n_states:
            return Ordering(shape, by_levels(rows, components), rows.n_states)  # values circulate, from no source
    _, found = search_from_rewards(rows, gamma, ended, steps(), team, components)
    return from_search(found, ended, shape)


def search_from_rewards(
    rows: Rows, gamma: float, ended: Array, steps: StepRewards, team: Team, components: Components | None = None
) -> tuple[Graph, Search]:
    """The graph of the rows that are not ruled out, and Dijkstra's search back from the best rewards."""
    keep = rows.reward > -np.inf if steps.rules_some_out else None
    graph = reverse(rows, keep, rows.n_states + team.n_ghosts, paid=steps.least != steps.most)
    if team.size > 1 or not (steps.most > 0 or _has_islands(rows)):
        return graph, search_together(graph, if_repeated(rows, gamma, ended), gamma, steps.most, team)

    if components is None:
        components = strong_components(rows)
    if steps.most > 0 and gamma < 1:  # a gain on the way out of a component comes only once
        gains = (rows.reward > 0) & ~rows.ends
        gains_once = gains & ~stays_within(rows, gains, components.label)
        rows = rows.paying(np.where(gains_once, -np.inf, rows.reward))
    worths = if_repeated(rows, gamma, ended)
    return graph, search_in_stages(graph, worths, gamma, steps.most, components.order, components.label)


def from_search(found: Search, ended: Array, shape: Shape) -> Ordering:
    """It takes over the search's arrays."""
    live = found.order
    rank = found.rank
    n_own = len(ended)
    if len(rank) > n_own:  # the ghosts go last
        live = live[live < n_own]
        rank[n_own:] = NOWHERE
        rank[live] = np.arange(len(live))
    rest = np.flatnonzero(rank == NOWHERE).astype(Index)
    rank[rest] = np.arange(len(live), len(rank))
    order = np.append(live, rest)
    if shape is Shape.MIXING:
        return Ordering(shape, order, len(live))

    found.value[:n_own][ended] = 0
    are_islands = found.stages is not None and np.diff(found.stages).max() <= _largest_island(len(rank))
    cycles = found.stages if are_islands else None
    return Ordering(shape, order, len(live), cycles, optimistic=found.value, rank=rank)


def along_the_flow(chain: Rows) -> Ordering | None:
    """For the transpose of a chain whose episodes end: the states that are furthest from an ending come first.

    The transpose's own search would go by the fewest steps from the start, however unlikely those are.
    """
    graph = reverse(chain.paying(-1.0), paid=True)
    found = search(graph, np.where(chain.ends, 0.0, -np.inf))
    if len(found.order) < chain.n_states or chain.ends.all():
        return None
    return Ordering(
        shape=Shape.FLOWING,
        order=found.order[::-1].copy(),
        n_live=chain.n_states,
        optimistic=-found.value / max(-found.value.min(), 1),
        rank=Index(chain.n_states - 1) - found.rank,
    )


def _largest_island(n_states: int) -> int:
    return min(n_states // tuning.ISLANDS, tuning.ISLAND_STATES)


def _has_islands(rows: Rows) -> bool:
    """Whether states can reach only a small share of the others. One search would mix all the islands together."""
    ball = np.empty(_largest_island(rows.n_states), Index)
    if len(ball) <= tuning.POCKET_STATES:
        return False
    seen = np.zeros(rows.n_states, np.uint8)
    for centre in _centres(rows.n_states, tuning.ISLAND_SAMPLES):
        size, _ = explore_ball(rows, centre, _MOST_STEPS, 0.0, seen, ball)
        if size > tuning.POCKET_STATES:
            return bool(size < len(ball) and seen[ball[size - 1]] <= _MOST_STEPS)
        seen[ball[:size]] = 0
    return False


def _centres(n_states: int, count: int) -> list[int]:
    return [n_states * (2 * sample + 1) // (2 * count) for sample in range(count)]


def _scattered(n_states: int, count: int) -> Iterator[int]:
    """By steps of the golden ratio, which no regular pattern of walls can follow."""
    for sample in range(count):
        yield int(sample * (math.sqrt(5) - 1) / 2 % 1 * n_states)
