"""At gamma 1: loops that cost nothing, which are collapsed, and loops that pay, which are refused."""

from dataclasses import dataclass

import numpy as np

from ..model.rows import Array, Index, Rows
from .bellman import back_up, row_values
from .components import end_components
from .graph import make_arrive
from .linear import solve_directly

_REMEDY = "use gamma below 1, a horizon (backward_induction), or the reward per step (relative_value_iteration)"


@dataclass(frozen=True, eq=False)
class FreeLoops:
    """A model in which each set of states that can reach one another for free has become one state.

    That state has all their other actions, and one more that ends with nothing: staying forever.
    """

    rows: Rows
    group: Array  # (original states,) the state that each has become
    internal: Array  # (original rows,) whether the row moves within its set for free
    origin: Array  # (rows,) the original of each row; an internal one stands for staying forever

    def expand_choice(self, original: Rows, choice: Array) -> Array:
        """Actions for the original states: each set walks for free to the member that takes its chosen row."""
        leaves = np.zeros(len(self.internal), bool)
        leaves[self.origin[self.rows.first_row[:-1] + choice]] = True
        actions = np.zeros(original.n_states, Index)
        rows = np.flatnonzero(leaves)
        actions[original.owners(rows)] = rows - original.first_row[original.owners(rows)]
        return make_arrive(original, self.internal | leaves, leaves, actions)

    def collapse_choice(self, original: Rows, actions: Array) -> Array:
        """For each set, a row by which `actions` leave it, or else staying forever."""
        taken = np.zeros(len(self.internal), bool)
        taken[original.first_row[:-1] + actions] = True
        preference = np.where(self.internal[self.origin], 1, 2 * taken[self.origin])
        return back_up(self.rows._replace(reward=preference.astype(float)), 0.0, np.zeros(self.rows.n_states)).choice


def collapse_free_loops(rows: Rows) -> FreeLoops | None:
    free = (rows.reward == 0) & ~rows.ends
    if not free.any():
        return None
    label, internal = end_components(rows, free)
    if not internal.any():
        return None
    # Number the sets by their first members, so that sweeps in state order keep that order.
    first_member = np.unique(label, return_index=True)[1]
    group = np.argsort(np.argsort(first_member))[label]
    row_group = group[rows.owners()]
    internal_rows = np.flatnonzero(internal)
    kept = ~internal
    kept[internal_rows[np.unique(row_group[internal_rows], return_index=True)[1]]] = True
    origin = np.flatnonzero(kept)
    origin = origin[np.argsort(row_group[origin], kind="stable")]
    collapsed = rows.select(origin, np.bincount(row_group[origin]), group)
    collapsed.probability[collapsed.per_entry(internal[origin])] = 0
    collapsed.ends[internal[origin]] = True
    return FreeLoops(collapsed, group, internal, origin)


def refuse_paying_loops(rows: Rows, loops: FreeLoops | None) -> None:
    """Raises unless every way to go on forever, other than a free loop, loses without bound."""
    original, rows = rows, rows if loops is None else loops.rows
    if not ((rows.reward > 0) & ~rows.ends).any():
        return
    inside = end_components(rows, rows.reward > -np.inf)[1]
    if not (inside & (rows.reward > 0)).any():
        return

    def refuse(loop: Array, problem: str) -> None:
        paying = np.flatnonzero(loop & (rows.reward > 0))[:1]
        for state in original.owners(paying if loops is None else loops.origin[paying]):
            raise ValueError(f"at gamma 1 the total reward from state {state} is {problem}; {_REMEDY}")

    # Policy iteration for an agent that may stop at any time: it chooses never to stop only if that pays.
    rows = rows._replace(reward=np.where(inside, rows.reward, -np.inf))
    values, chosen = np.zeros(rows.n_states), np.full(rows.n_states, -1)
    while True:
        noise = 1e-12 * max(values.max(), rows.reward.max())
        best = back_up(rows, 1.0, values)
        better = best.values > values + noise
        if not better.any():
            break
        chosen[better] = (rows.first_row[:-1] + best.choice)[better]
        playing, followed = chosen >= 0, np.zeros(len(inside), bool)
        followed[chosen[playing]] = True
        refuse(end_components(rows, followed)[1], "unbounded: a loop there pays forever")
        totals = solve_directly(rows.restricted(followed, playing), 1.0)
        if totals is None or not (totals > values[playing] + noise / 2).any():
            refuse(followed, "too large to compute: a loop there pays almost forever")
        values[playing] = totals
    breaks_even = row_values(rows, 1.0, values) >= values[rows.owners()] - 2 * noise
    refuse(end_components(rows, breaks_even)[1], "undefined: gains and losses on a loop there cancel forever")
