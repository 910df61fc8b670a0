"""Searches backward through a model's transitions."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from ..jit import kernel, prefetch
from ..model.rows import Array, Index, Rows

UNREACHED = np.iinfo(Index).max


class Graph(NamedTuple):
    """For each state, the other states that can move to it."""

    first: Array  # (states + 1,)
    source: Array  # (edges,)
    reward: Array  # (edges,) the best that a row with this move pays


class Search(NamedTuple):
    order: Array  # the states reached, best first
    rank: Array  # (states,) each one's place in `order`, or UNREACHED
    promise: Array  # (states,) its value if every move went the best way


def reverse(rows: Rows, keep: Array) -> Graph:
    """The graph of the rows that `keep` marks."""
    first = np.zeros(rows.n_states + 2, Index)
    _count_edges(rows, keep, np.full(rows.n_states, UNREACHED, Index), first[2:])
    np.cumsum(first, out=first)
    graph = Graph(first[:-1], np.empty(first[-1], Index), np.empty(first[-1]))
    _fill_edges(rows, keep, np.full(rows.n_states, UNREACHED, Index), graph)
    return graph


def search(graph: Graph, seeds: Array, worth: Array, gamma: float = 1.0, paid: bool = True) -> Search:
    """Dijkstra's search from `seeds`, each with its `worth`. Unless moves are `paid`, it is breadth-first."""
    n_states = len(graph.first) - 1
    best_first = np.argsort(-worth, kind="stable")
    found = Search(np.empty(n_states, Index), np.full(n_states, UNREACHED, Index), np.full(n_states, -np.inf))
    queued, offers = np.empty(len(seeds) + 2 * n_states, Index), np.empty(len(seeds) + 2 * n_states)
    queued[: len(seeds)], offers[: len(seeds)] = seeds[best_first], worth[best_first]
    count = _search(graph, gamma, float(paid), queued, offers, len(seeds), found)
    return found._replace(order=found.order[:count])


def reach(graph: Graph, seeds: Array) -> Search:
    """Finds the states from which `seeds` can be reached."""
    return search(graph, seeds, np.zeros(len(seeds)), paid=False)


def reachable(rows: Rows, seeds: Array) -> Array:
    """The mask of states that can be reached from `seeds`: the same search, with the edges turned round."""
    forward = Graph(rows.first_entry[rows.first_row], rows.successor, np.zeros(len(rows.successor)))
    return reach(forward, seeds).rank != UNREACHED


@kernel
def toward(rows: Rows, keep: Array, arrives: Array, rank: Array) -> Array:
    """For each state, the kept action most likely to arrive, or else to move furthest up the search's order."""
    choice = np.zeros(len(rank), Index)
    for state in range(len(rank)):
        best = (-1.0, -1.0)
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if keep[row]:
                progress = 0.0
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    progress += rows.probability[entry] * max(0.0, float(rank[state]) - rank[rows.successor[entry]])
                if (1.0 * arrives[row], progress) > best:
                    best, choice[state] = (1.0 * arrives[row], progress), row - rows.first_row[state]
    return choice


def make_arrive(rows: Rows, keep: Array, arrives: Array, choice: Array) -> Array:
    """`choice`, changed in just the states from which it could never take a row that `arrives`."""
    chosen = np.zeros(len(keep), bool)
    chosen[rows.first_row[:-1] + choice] = True
    stuck = reach_rows(rows, chosen & keep, arrives).rank == UNREACHED
    if not stuck.any():
        return choice
    rank = reach_rows(rows, keep, arrives).rank
    return np.where(stuck & (rank != UNREACHED), toward(rows, keep, arrives, rank), choice)


def reach_rows(rows: Rows, keep: Array, targets: Array) -> Search:
    """Finds the states from which kept rows can lead to a row among `targets`."""
    return reach(reverse(rows, keep), rows.owners(np.flatnonzero(keep & (targets > 0))))


@kernel
def _count_edges(rows: Rows, keep: Array, last_source: Array, counts: Array) -> None:
    for state in range(Index(len(last_source))):
        last_source[state] = state
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if keep[row]:
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    target = rows.successor[entry]
                    counts[target] += last_source[target] != state
                    last_source[target] = state


@kernel
def _fill_edges(rows: Rows, keep: Array, last_source: Array, graph: Graph) -> None:
    for state in range(Index(len(last_source))):
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if keep[row]:
                reward = rows.reward[row]
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    target = rows.successor[entry]
                    if target != state:
                        is_new = last_source[target] != state
                        last_source[target] = state
                        graph.first[target + 1] += is_new  # the next state's start serves as the cursor
                        edge = Index(graph.first[target + 1] - 1)
                        graph.source[edge] = state
                        graph.reward[edge] = reward if is_new else max(reward, graph.reward[edge])


@kernel
def _search(graph: Graph, gamma: float, paid: float, queued: Array, offers: Array, n_seeds: int, found: Search) -> int:
    """`queued` and `offers` hold three queues in falling order: the sorted seeds, and two for other offers.

    With one or two distinct step costs, every offer fits at the end of a queue. A heap takes those that do not.
    """
    order, rank, promise = found
    heap = [(0.0, 0)][:0]
    count = seed = 0
    head = tail = n_seeds
    head_2 = tail_2 = n_seeds + len(rank)
    while True:
        first = offers[np.uint64(head)] if head < tail else -np.inf
        second = offers[np.uint64(head_2)] if head_2 < tail_2 else -np.inf
        heaped = -heap[0][0] if heap else -np.inf
        value = max(first, second, heaped)
        if seed < n_seeds and (offers[seed] > value or offers[seed] == offers[0]):
            state, value, seed = queued[seed], offers[seed], seed + 1
        elif value == -np.inf:
            return count
        elif value == heaped and value > max(first, second):
            state = Index(heappop(heap)[1])
        else:
            takes_first = first == value
            state = queued[np.uint64(head if takes_first else head_2)]
            head, head_2 = head + takes_first, head_2 + (not takes_first)
        if rank[state] != UNREACHED:
            continue
        order[Index(count)], rank[state], promise[state] = state, count, value
        count += 1
        for edge in range(graph.first[state], graph.first[state + 1]):
            source = graph.source[edge]
            offer = min(value, paid * graph.reward[edge] + gamma * value)
            if offer > promise[source]:
                promise[source] = offer
                prefetch(graph.source, graph.first[source])
                prefetch(graph.reward, graph.first[source])
                prefetch(graph.reward, graph.first[source + 1])
                if tail < n_seeds + len(rank) and (head == tail or offer <= offers[np.uint64(tail - 1)]):
                    queued[np.uint64(tail)], offers[np.uint64(tail)], tail = source, offer, tail + 1
                elif tail_2 < len(queued) and (head_2 == tail_2 or offer <= offers[np.uint64(tail_2 - 1)]):
                    queued[np.uint64(tail_2)], offers[np.uint64(tail_2)], tail_2 = source, offer, tail_2 + 1
                else:
                    heappush(heap, (-offer, np.int64(source)))  # type: ignore[misc]
