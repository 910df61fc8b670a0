"""From a model and a discount to a `Problem`, and back from its answer to the model's states and actions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..kernels.components import Components, strong_components
from ..kernels.rows import Rows
from ..model.afterstates import Stages, shared_rows
from ..model.dynamics import Dynamics
from ..runtime.arrays import NOWHERE, Array, Index, magnitude
from ..runtime.once import once
from . import tuning
from .end_components import Collapse, EndComponents, collapse_end_components, renumber
from .loops import Loops, find_loops, refuse_paying_loops, search_surely
from .ordering import Ordering, Shape, from_search, order_states, shape_of
from .problem import Problem
from .team import ALONE, Team

_ROOT_ROUNDINGS = 3  # that taking the root of gamma adds to a backup


@dataclass(frozen=True, eq=False)
class Posed:
    """A model together with its problem, whose states may be more (afterstates) or fewer (a collapse)."""

    model: Dynamics
    gamma: float  # the model's, which under afterstates is not the problem's
    problem: Problem
    collapse: Collapse | None = None  # how the problem's rows came from the model's

    def from_model(self, values: Array) -> Array:
        """From (S,) values to the problem's. Only the problem says which are -inf, so any other counts as 0."""
        values = np.where(values > -np.inf, values, 0.0)
        if self.model.n_afterstates:
            values = self.model.stages.extended(values)
            values[self.model.n_states :] *= self.problem.gamma
        if self.collapse is not None:
            values = self.collapse.collapse(values)
        return values

    def start(self, values: Array | None = None) -> Array:
        """The problem's first values: from (S,) values, or else a lower bound."""
        return self.problem.start(None if values is None else self.from_model(values))

    def to_model(self, by_state: Array) -> Array:
        """From an array over the problem's states to an (S,) one."""
        return self.expand(by_state)[: self.model.n_states]

    def actions(self, choice: Array) -> Array:
        """From a choice in the problem to (S,) actions."""
        return self.model.actions(self.expand_choice(choice))

    def choice(self, actions: Array) -> Array:
        """From (S,) actions to a choice in the problem."""
        choice = self.model.choice(actions)
        return choice if self.collapse is None else self.collapse.collapse_choice(choice)

    def expand(self, by_state: Array) -> Array:
        """From the problem's states to those of the model's rows."""
        return by_state if self.collapse is None else by_state.take(self.collapse.group)

    def expand_choice(self, choice: Array) -> Array:
        return choice if self.collapse is None else self.collapse.expand_choice(choice)


def pose(
    rows: Rows, gamma: float, ended: Array | None = None, team: Team = ALONE, finds_shared_rows: bool = True
) -> Problem:
    """For gamma below 1, or rows on which every policy ends. `ended` may leave out the afterstates."""
    ended = _for_each_state(ended, rows)
    width = int(team.largest(rows.widest()))
    steps = once(rows.step_rewards)

    @once
    def ordering() -> Ordering:
        return order_states(rows, gamma, ended, shape_of(rows, width, team), steps, team)

    stages = None
    if finds_shared_rows and rows.has_choices and len(rows.successor) > tuning.WIDE_STATE * rows.n_states:
        stages = shared_rows(rows, rows.n_states + team.n_ghosts, tuning.DISTINCT_SHARE)
    return Problem(rows, gamma, ended, width, ordering, steps, team, stages=stages)


def _for_each_state(ended: Array | None, rows: Rows) -> Array:
    if ended is None:
        return np.zeros(rows.n_states, bool)
    if len(ended) == rows.n_states:
        return ended
    return np.append(ended, np.zeros(rows.n_states - len(ended), bool))


def pose_discounted(model: Dynamics, gamma: float, team: Team = ALONE) -> Posed:
    """For gamma below 1."""
    if team.any(model.n_afterstates) and gamma > 0:
        return Posed(model, gamma, _under_the_root(model, gamma, team))
    return Posed(model, gamma, pose(model.rows, gamma, model.ended, team))


def _under_the_root(model: Dynamics, gamma: float, team: Team) -> Problem:
    """An afterstate must take no time, though the engine discounts every row alike.

    So the discount is the root of gamma. A move through an afterstate meets that twice, and every other move meets it
    a second time as a chance of ending.
    """
    rows = model.rows
    root = min(math.sqrt(gamma), math.nextafter(1, 0))
    is_state = np.ones(rows.n_states + team.n_ghosts, bool)
    is_state[model.n_states : rows.n_states] = False
    team.exchange(is_state)
    is_action = rows.per_row(is_state)
    two_stages = _two_stages(model) if team.size == 1 else None
    if two_stages is None:
        is_direct = rows.per_entry(is_action) & is_state[rows.successor]
        probability = rows.probability * np.where(is_direct, root, 1.0)
        rows = rows._replace(probability=probability, ends=rows.ends | is_action)

    @once
    def ordering() -> Ordering:
        """An afterstate's value depends on states all over the model, so a toll on it sends it to the end."""
        toll = 2 * magnitude(rows.reward) / (1 - root)
        return pose(
            rows.paying(np.where(is_action, rows.reward, -toll)), root, model.ended, team, finds_shared_rows=False
        ).ordering()

    problem = pose(rows, root, model.ended, team, finds_shared_rows=False)
    return replace(problem, ordering=ordering, two_stages=two_stages, mixed=_ROOT_ROUNDINGS)


def _two_stages(model: Dynamics) -> Stages | None:
    """The model's stages, if every action either ends the episode or leads to one afterstate."""
    decisions = model.stages.decisions
    entries = slice(decisions.first_entry[-1])
    is_indirect = decisions.successor[entries].min(initial=NOWHERE) >= model.n_states
    is_certain = decisions.probability[entries].min(initial=1.0) == 1 and decisions.widest() <= 1
    return model.stages if is_indirect and is_certain else None


def pose_undiscounted(model: Dynamics, totals_of: Callable[[Rows], Array | None]) -> Posed:
    """At gamma 1, as a stochastic shortest path problem (Bertsekas and Tsitsiklis, 1991).

    That is one where every policy that may never end loses without bound. `totals_of` evaluates a chain, to tell
    whether a loop pays.
    """
    rows = model.rows
    ended = _for_each_state(model.ended, rows)
    width = model.width
    steps = once(rows.step_rewards)
    shape = shape_of(rows, width, ALONE)
    components = None
    if shape is Shape.ONE_WAY or steps().most > 0:
        components = strong_components(rows)
    ordering = once(partial(order_states, rows, 1.0, ended, shape, steps, ALONE, components))
    problem = Problem(rows, 1.0, ended, width, ordering, steps)

    loops = find_loops(rows, shape, steps, components)
    collapse = None
    if components is not None and _repays_reordering(problem, loops):
        problem, collapse = _in_its_order(problem, loops)
    elif loops.free is not None and loops.free.internal.any():
        problem, collapse = _collapsed(problem, loops.free, shape)
    if loops.may_pay:
        refuse_paying_loops(rows, collapse, totals_of)
    if loops.can_lose:
        problem = _with_lost_states(problem, shape, components if collapse is None else None)
    return Posed(model, 1.0, problem, collapse)


def _repays_reordering(problem: Problem, loops: Loops) -> bool:
    """Where no states merge, the order holds, and the copy that a collapse makes may as well be in that order."""
    if loops.free is None or loops.can_lose or loops.free.merges:
        return False
    cycles = problem.ordering().cycles
    if cycles is None:
        return False
    n_cyclic = (cycles[1::2] - cycles[::2]).sum()  # each run has its begin and its stop
    return bool(loops.free.internal.any() or n_cyclic > tuning.CYCLIC_SHARE * problem.rows.n_states)


def _in_its_order(problem: Problem, loops: Loops) -> tuple[Problem, Collapse]:
    assert loops.free is not None
    old = problem.ordering()
    collapse = renumber(problem.rows, loops.free.internal, old.order)
    n_states = problem.rows.n_states
    new = Ordering(old.shape, np.arange(n_states, dtype=Index), n_states, old.cycles)
    return replace(problem, rows=collapse.rows, ended=collapse.collapse(problem.ended), ordering=lambda: new), collapse


def _collapsed(problem: Problem, free: EndComponents, shape: Shape) -> tuple[Problem, Collapse]:
    collapse = collapse_end_components(problem.rows, free)
    ended = collapse.collapse(problem.ended)
    ordering = once(partial(order_states, collapse.rows, 1.0, ended, shape, problem.step_rewards, ALONE))
    return replace(problem, rows=collapse.rows, ended=ended, ordering=ordering), collapse


def _with_lost_states(problem: Problem, shape: Shape, components: Components | None) -> Problem:
    """The search that finds them also gives the order."""
    found = search_surely(problem.rows, problem.ended, problem.step_rewards(), components)
    lost = (found.value == -np.inf) & ~problem.ended
    ordering = from_search(found, problem.ended, shape)
    return replace(problem, lost=lost, ordering=lambda: ordering)
