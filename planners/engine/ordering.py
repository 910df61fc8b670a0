"""Inspects a model, and picks the order in which Gauss-Seidel sweeps carry values furthest."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import if_repeated
from ..kernels.components import Components, by_levels, explore_ball, stays_within, strong_components
from ..kernels.graph import Graph, Search, reverse, search, search_in_stages
from ..kernels.rows import Rows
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


def shape_of(rows: Rows, width: int, team: Team) -> Shape:
    n_states, found, two_way = rows.n_states, 0, 0
    mixes = len(rows.successor) > tuning.WIDE_STATE * n_states or team.n_ghosts > max(n_states / 2, tuning.BALL_STATES)
    seen, ball = np.zeros(n_states, np.uint8), np.empty(tuning.BALL_STATES, Index)
    samples = 0 if mixes else min(tuning.SAMPLES, -(-n_states // len(ball)))
    for centre in _centres(n_states, samples):
        size, goes_back = explore_ball(rows, centre, tuning.BALL_STEPS, tuning.LIKELY, seen, ball)
        found, two_way, mixes, seen[ball[:size]] = found + size, two_way + goes_back, mixes or size == len(ball), 0
    if team.largest(mixes and width > 1)[0]:
        return Shape.MIXING
    return Shape.FLOWING if team.size > 1 or two_way >= tuning.TWO_WAY_SHARE * found else Shape.ONE_WAY


def order_states(
    rows: Rows,
    gamma: float,
    ended: Array,
    shape: Shape,
    steps: Callable[[], tuple[float, float]],
    team: Team,
    components: Components | None = None,
) -> Ordering:
    """For a model with no state worth -inf. `steps` gives `rows.step_rewards`, and `components` spares finding them."""
    if shape is Shape.MIXING:
        return Ordering(shape, np.arange(rows.n_states + team.n_ghosts, dtype=Index), rows.n_states)
    if shape is Shape.ONE_WAY:
        components = components or strong_components(rows)
        if components.back_edges <= tuning.BACK_EDGE_SHARE * len(rows.successor):
            return Ordering(shape, by_levels(rows, components), rows.n_states, cycles=components.cycles)
        if not rows.ends.any() and np.diff(components.cycles)[::2].max() == rows.n_states:
            return Ordering(shape, by_levels(rows, components), rows.n_states)  # values circulate, from no source
    return from_search(search_from_rewards(rows, gamma, ended, steps(), team, components)[1], ended, shape)


def search_from_rewards(
    rows: Rows, gamma: float, ended: Array, steps: tuple[float, float], team: Team, components: Components | None = None
) -> tuple[Graph, Search]:
    """The graph of the rows that are not ruled out, and Dijkstra's search back from the best rewards."""
    (least, most), repeatable = steps, rows
    in_stages = team.size == 1 and (most > 0 or _has_islands(rows))
    components = components or (strong_components(rows) if in_stages else None)
    if components is not None and in_stages and most > 0 and gamma < 1:
        # A gain on the way out of a component comes only once.
        once = (gaining := (rows.reward > 0) & ~rows.ends) & ~stays_within(rows, gaining, components.label)
        repeatable = rows._replace(reward=np.where(once, -np.inf, rows.reward))
    worth = if_repeated(repeatable, gamma)
    worth[ended] = -np.inf
    keep = rows.reward > -np.inf if rows.reward.min(initial=0) == -np.inf else None
    graph = reverse(rows, keep, rows.n_states + team.n_ghosts, paid=least != most)
    if components is None or not in_stages:
        return graph, search_together(graph, worth, gamma, most, team)
    return graph, search_in_stages(graph, worth, gamma, most, components.order, components.label)


def along_the_flow(chain: Rows) -> Ordering | None:
    """For the transpose of a chain whose episodes end: the states that are furthest from an ending come first.

    The transpose's own search would go by the fewest steps from the start, however unlikely those are.
    """
    graph = reverse(chain._replace(reward=-np.ones(chain.n_states)), paid=True)
    found = search(graph, np.where(chain.ends, 0.0, -np.inf))
    if len(found.order) < chain.n_states or chain.ends.all():
        return None
    rank = Index(chain.n_states - 1) - found.rank
    return Ordering(
        Shape.FLOWING, found.order[::-1].copy(), chain.n_states, None, -found.value / max(-found.value.min(), 1), rank
    )


def _has_islands(rows: Rows) -> bool:
    """Whether states can reach only a small share of the others. One search would mix all the islands together."""
    seen = np.zeros(rows.n_states, np.uint8)
    ball = np.empty(min(rows.n_states // tuning.ISLANDS, tuning.ISLAND_STATES), Index)
    for centre in _centres(rows.n_states, tuning.ISLAND_SAMPLES if len(ball) > tuning.POCKET_STATES else 0):
        size, _ = explore_ball(rows, centre, _MOST_STEPS, 0.0, seen, ball)
        if size > tuning.POCKET_STATES:
            return bool(size < len(ball) and seen[ball[size - 1]] <= _MOST_STEPS)
        seen[ball[:size]] = 0
    return False


def _centres(n_states: int, count: int) -> list[int]:
    return [n_states * (2 * sample + 1) // (2 * count) for sample in range(count)]


def from_search(found: Search, ended: Array, shape: Shape) -> Ordering:
    live, rank, optimistic, stages = found
    if len(rank) > len(ended):  # the ghosts go last
        live = live[live < len(ended)]
        rank[len(ended) :], rank[live] = NOWHERE, np.arange(len(live))
    rest = np.flatnonzero(rank == NOWHERE).astype(Index)
    rank[rest], optimistic[: len(ended)][ended] = np.arange(len(live), len(rank)), 0
    order = np.append(live, rest)
    if shape is Shape.MIXING:
        return Ordering(shape, order, len(live))
    are_islands = stages is not None and np.diff(stages).max() <= min(len(rank) // tuning.ISLANDS, tuning.ISLAND_STATES)
    return Ordering(shape, order, len(live), stages if are_islands else None, optimistic, rank)
