"""The graph structure that decides what happens without a discount."""

import numpy as np

from ..jit import helper, kernel
from ..model.rows import Array, Rows, runs
from .graph import UNREACHED, Graph, reach, reverse


def end_components(rows: Rows, allowed: Array) -> tuple[Array, Array]:
    """The largest sets of states that `allowed` rows can keep the agent in forever.

    Returns a label for each state, shared just within a set, and the mask of rows that stay in their set.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    allowed = allowed & ~rows.ends
    # A row that only stays put connects nothing, and would hide that its state has no other way on.
    staying = allowed & _stays_within(rows, np.arange(rows.n_states, dtype=np.int32))
    keep = allowed & ~staying
    while True:
        graph = reverse(rows, keep)
        drop_dead_ends(rows, keep, graph, np.zeros(rows.n_states, bool))
        graph = reverse(rows, keep)
        edges = np.ones(len(graph.source)), graph.source.astype(np.int32), graph.first.astype(np.int32)
        _, label = connected_components(csr_array(edges, shape=(rows.n_states,) * 2), connection="strong")
        inside = keep & _stays_within(rows, label)
        if np.array_equal(inside, keep):
            return label, keep | staying
        keep = inside


def sure_to_end(rows: Rows, ended: Array, graph: Graph, reached: Array) -> Array | None:
    """The rows that keep an ending certain, or None if they are just the rows of the `reached` states.

    `graph` is that of all available rows, and `reached` marks the states that have some chance to end.
    """
    lost = ~reached & ~ended
    states = np.flatnonzero(lost)
    if not reached[graph.source[runs(graph.first[states], graph.first[states + 1])]].any():
        return None
    keep = (rows.reward > -np.inf) & (rows.ends | ~_stays_within(rows, np.arange(rows.n_states, dtype=np.int32)))
    while True:
        drop_dead_ends(rows, keep, graph, lost)
        graph = reverse(rows, keep)
        unreached = reach(graph, rows.owners(np.flatnonzero(keep & rows.ends))).rank == UNREACHED
        if not (unreached & ~lost).any():
            return keep
        lost |= unreached


@kernel
def _stays_within(rows: Rows, label: Array) -> Array:
    inside = np.ones(len(rows.reward), np.bool_)
    for state in range(len(label)):
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                inside[row] &= label[rows.successor[entry]] == label[state]
    return inside


@helper
def _has_way_on(rows: Rows, keep: Array, dead: Array, state: int) -> bool:
    found = False
    for row in range(rows.first_row[state], rows.first_row[state + 1]):
        if keep[row]:
            keep[row] = not dead[state]
            for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                keep[row] &= not dead[rows.successor[entry]]
            found |= keep[row]
    return found


@kernel
def drop_dead_ends(rows: Rows, keep: Array, graph: Graph, dead: Array) -> None:
    """Unmarks the rows that can lead to a `dead` state, and marks dead the states left with none, repeatedly."""
    stack, waiting = np.arange(len(dead)), np.ones(len(dead), np.bool_)
    height = len(stack)
    while height:
        height -= 1
        state = stack[height]
        waiting[state] = False
        if not _has_way_on(rows, keep, dead, state) and not dead[state]:
            dead[state] = True
            for edge in range(graph.first[state], graph.first[state + 1]):
                source = graph.source[edge]
                if not waiting[source] and not dead[source]:
                    stack[height], waiting[source] = source, True
                    height += 1
