"""A model's transitions turned round, and the steps that lead toward a target."""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index, offsets
from ..runtime.jit import helper, kernel, unsigned
from ..runtime.threads import SHARE_SIZE, in_parallel
from .rows import Rows, own_rows

_MOST_WORK = 4 * SHARE_SIZE  # so that there are at most four shares, since each needs an array over all states


class Graph(NamedTuple):
    """For each state, the states that can move to it."""

    first: Array  # (states + 1,)
    source: Array  # (edges,)
    reward: Array  # (edges,) the best that trying for this move pays, or empty


def reverse(rows: Rows, keep: Array | None = None, n_columns: int = 0, paid: bool = False) -> Graph:
    """The graph of all rows, or of those that `keep` marks. Only if it is `paid` does it have rewards.

    Successors may number up to `n_columns`, if that is more than the states.
    """
    n_columns = max(n_columns, rows.n_states)
    if keep is None:
        keep = np.empty(0, bool)
    work = min(len(rows.successor) // 4, _MOST_WORK)
    counted = dict(in_parallel(partial(_count_edges, rows, keep, n_columns), rows.n_states, work))

    # Each share fills its own part of every state's run of edges, so the graph is the same on any number of cores.
    first = offsets(reduce(np.add, counted.values()))
    cursors = {}
    cursor = first[:-1].copy()
    for share, counts in counted.items():
        cursors[share] = cursor
        cursor = np.add(cursor, counts, out=counts)
    n_edges = int(first[-1])
    graph = Graph(first, np.empty(n_edges, Index), np.empty(n_edges if paid else 0))
    in_parallel(lambda share: _fill_edges(rows, keep, cursors[share], graph, share), rows.n_states, work)
    return graph


@kernel
def _count_edges(rows: Rows, keep: Array, n_columns: int, share: tuple[int, int]) -> tuple[tuple[int, int], Array]:
    """A state has one edge to each successor, however many of its rows lead there."""
    counts = np.zeros(n_columns, Index)
    last_source = np.full(n_columns, NOWHERE, Index)
    keeps_all = len(keep) == 0
    for state in range(Index(share[0]), Index(share[1])):
        row, stop = own_rows(rows, state)
        while row < stop:
            after = stop if keeps_all else row + 1  # all rows at once, where none is left out
            if keeps_all or keep[unsigned(row)]:
                for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(after)]):
                    target = rows.successor[entry]
                    counts[target] += last_source[target] != state
                    last_source[target] = state
            row = after
    return share, counts


@kernel
def _fill_edges(rows: Rows, keep: Array, cursor: Array, graph: Graph, share: tuple[int, int]) -> None:
    last_source = np.full(len(cursor), NOWHERE, Index)
    keeps_all = len(keep) == 0
    is_paid = len(graph.reward) > 0
    for state in range(Index(share[0]), Index(share[1])):
        row, stop = own_rows(rows, state)
        while row < stop:
            after = stop if keeps_all and not is_paid else row + 1
            if keeps_all or keep[unsigned(row)]:
                begin = rows.first_entry[unsigned(row)]
                end = rows.first_entry[unsigned(after)]
                likeliest = _likeliest(rows, begin, end) if is_paid and end - begin > 1 else 0.0
                for entry in range(begin, end):
                    target = rows.successor[entry]
                    is_new = last_source[target] != state
                    last_source[target] = state
                    cursor[target] += is_new
                    edge = Index(cursor[target] - 1)
                    graph.source[edge] = state
                    if is_paid:
                        reward = rows.reward[unsigned(row)]
                        if likeliest:  # a move that is less likely takes more tries
                            reward = min(reward, reward * (likeliest / max(rows.probability[entry], 1e-30)))
                        graph.reward[edge] = reward if is_new else max(reward, graph.reward[edge])
            row = after


@helper
def _likeliest(rows: Rows, begin: Any, end: Any) -> float:
    likeliest = 0.0
    for entry in range(begin, end):
        likeliest = max(likeliest, rows.probability[entry])
    return likeliest


@kernel
def climbs(rows: Rows, chosen: Array, targets: Array, height: Array) -> Array:
    """Whether each state's chosen row is a target, or can lead to a state of greater `height`."""
    found = np.empty(len(chosen), np.bool_)
    for state, row in enumerate(chosen):
        rises = targets[row] > 0
        for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
            rises |= height[rows.successor[entry]] > height[state]
        found[state] = rises
    return found


@kernel
def toward(rows: Rows, keep: Array, arrives: Array, nearness: Array) -> Array:
    """For each state, the kept row most likely to arrive, or else to gain in `nearness`."""
    choice = np.zeros(len(rows.first_row) - 1, Index)
    for state in range(len(choice)):
        best = (-1.0, -1.0)
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if not keep[row]:
                continue
            progress = 0.0
            for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                if nearness[rows.successor[entry]] > nearness[state]:
                    progress += rows.probability[entry]
            merit = (1.0 * arrives[row], progress)
            if merit > best:
                best = merit
                choice[state] = row - rows.first_row[state]
    return choice
