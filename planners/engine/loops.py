"""The loops of a model at gamma 1. One may be free, lose forever, or pay; and a model with one that pays is refused."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import bellman_operator, row_values
from ..kernels.components import Components, drop_dead_ends, stays_within
from ..kernels.rows import Rows, StepRewards
from ..kernels.search import Search
from ..model.labels import Names
from ..runtime.arrays import NOWHERE, Array, Index, runs
from .end_components import Collapse, EndComponents, end_components
from .ordering import Shape, search_from_rewards
from .reachability import nearness
from .team import ALONE

_REMEDY = "use gamma below 1, a horizon (backward_induction), or the reward per step (relative_value_iteration)"
_BREAKS_EVEN = 1e-12  # a gain below this share of the rewards and values counts as none


class Loops(NamedTuple):
    can_lose: bool  # whether a policy may go on forever at a cost
    may_pay: bool = False  # whether a step on some loop pays more than 0
    free: EndComponents | None = None  # those in which every step pays 0; None where no search was needed


def find_loops(rows: Rows, shape: Shape, steps: Callable[[], StepRewards], components: Components | None) -> Loops:
    """It looks for end components only where nothing cheaper settles the matter."""
    if components is None and steps().most < 0:  # every step costs
        return Loops(can_lose=True)
    if components is not None and not len(components.cycles):  # there are no loops
        return Loops(can_lose=False)
    if components is not None and shape is not Shape.ONE_WAY and _only_costs_repeat(rows, components):
        return Loops(can_lose=True)

    every = end_components(rows, None, components)
    rewards = rows.reward[every.internal]
    if not rewards.any():
        return Loops(can_lose=False, free=every)
    free = end_components(rows, every.internal & (rows.reward == 0))
    return Loops(can_lose=True, may_pay=bool((rewards > 0).any()), free=free)


def _only_costs_repeat(rows: Rows, components: Components) -> bool:
    """Whether every step that costs nothing can leave its component for good, as picking something up does."""
    return not stays_within(rows, (rows.reward >= 0) & ~rows.ends, components.label).any()


class PayingLoop(ValueError):
    """It names a state by its number, for whoever knows the labels."""

    def __init__(self, state: int, total: str) -> None:
        super().__init__(state, total)
        self.state = state
        self.total = total

    def about(self, states: Names) -> str:
        return f"at gamma 1 the total reward from {states.name(self.state)} is {self.total}; {_REMEDY}"


def refuse_paying_loops(original: Rows, collapse: Collapse | None, totals_of: Callable[[Rows], Array | None]) -> None:
    """Raises unless every end component that the collapse leaves loses without bound.

    It runs policy iteration for an agent that may stop at any time, who chooses never to stop only if that pays.
    `totals_of` evaluates a chain.
    """
    rows = original if collapse is None else collapse.rows
    inside = end_components(rows, rows.reward > -np.inf).internal
    rows = rows.paying(np.where(inside, rows.reward, -np.inf))

    def refuse_if_it_pays(loop: Array, total: str) -> None:
        paying = np.flatnonzero(loop & (rows.reward > 0))
        if len(paying):
            origin = paying if collapse is None else collapse.origin[paying]
            raise PayingLoop(original.owners(origin).item(0), total)

    values = np.zeros(rows.n_states)
    is_playing = np.zeros(rows.n_states, bool)
    choice = np.zeros(rows.n_states, Index)
    while True:
        roundoff = _BREAKS_EVEN * max(values.max(), rows.reward.max(), 0)
        best = bellman_operator(rows, 1.0, values)
        gains = best.values > values + roundoff
        if not gains.any():
            break
        choice[gains] = best.choice[gains]
        is_playing |= gains
        followed = rows.mask(choice) & rows.per_row(is_playing)
        refuse_if_it_pays(end_components(rows, followed).internal, "unbounded: a loop there pays forever")
        totals = totals_of(rows.restricted(followed, is_playing))
        if totals is None or not (totals > values[is_playing] + roundoff / 2).any():
            refuse_if_it_pays(followed, "too large to compute: a loop there pays almost forever")
        values[is_playing] = totals

    breaks_even = row_values(rows, 1.0, values) >= rows.per_row(values) - 2 * roundoff
    even_loops = end_components(rows, breaks_even).internal
    refuse_if_it_pays(even_loops, "undefined: gains and losses on a loop there cancel forever")


def search_surely(rows: Rows, ended: Array, steps: StepRewards, components: Components | None) -> Search:
    """The backward search, by just the rows that keep an ending certain. What it misses is ended or worth -inf."""
    graph, found = search_from_rewards(rows, 1.0, ended, steps, ALONE, components)
    lost = (found.rank == NOWHERE) & ~ended
    lost_states = np.flatnonzero(lost)
    predecessors = graph.source[runs(graph.first[lost_states], graph.first[lost_states + 1])]
    if lost[predecessors].all():  # no other state risks them
        return found

    keep = ~stays_within(rows, ~rows.ends, np.arange(rows.n_states, dtype=Index))
    while True:
        drop_dead_ends(rows, keep, graph, lost)
        unreached = nearness(rows, keep, rows.ends) == -np.inf
        if not (unreached & ~lost).any():
            break
        lost |= unreached
    safe = rows.paying(np.where(keep, rows.reward, -np.inf))
    _, found = search_from_rewards(safe, 1.0, ended, steps._replace(rules_some_out=True), ALONE, components)
    return found
