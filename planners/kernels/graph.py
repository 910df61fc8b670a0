"""Searches backward through a model's transitions."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from ..jit import kernel, prefetch, signed, unsigned
from ..model.rows import NOWHERE, Array, Index, Rows


class Graph(NamedTuple):
    """For each state, the other states that can move to it."""

    first: Array  # (states + 1,)
    source: Array  # (edges,)
    reward: Array  # (edges,) the best that a row with this move pays


class Search(NamedTuple):
    order: Array  # the states reached, best first
    rank: Array  # (states,) each one's place in `order`, or NOWHERE
    value: Array  # (states,) the best total over any path to a seed, or -inf


def reverse(rows: Rows, keep: Array, n_columns: int = 0) -> Graph:
    """The graph of the rows that `keep` marks. Successors may number up to `n_columns`, if that is more."""
    n_columns = max(n_columns, rows.n_states)
    first = np.zeros(n_columns + 2, Index)
    _count_edges(rows, keep, np.full(n_columns, NOWHERE, Index), first[2:])
    np.cumsum(first, out=first)
    graph = Graph(first[:-1], np.empty(first[-1], Index), np.empty(first[-1]))
    _fill_edges(rows, keep, np.full(n_columns, NOWHERE, Index), graph)
    return graph


def search(graph: Graph, worth: Array, gamma: float = 1.0, step: float | None = None) -> Search:
    """Dijkstra's search from the states whose `worth` is finite. Each move pays `step`, or else its own reward."""
    n_states, seeds = len(worth), np.flatnonzero(worth > -np.inf)
    seeds = seeds[np.argsort(-worth[seeds], kind="stable")]
    found = Search(np.empty(n_states, Index), np.full(n_states, NOWHERE, Index), np.full(n_states, -np.inf))
    queued, offers = np.empty(len(seeds) + 2 * n_states, Index), np.empty(len(seeds) + 2 * n_states)
    queued[: len(seeds)], offers[: len(seeds)] = seeds, worth[seeds]
    count = _search(graph, gamma, float(step is None), float(step or 0), queued, offers, len(seeds), found)
    return found._replace(order=found.order[:count])


def reachable(rows: Rows, seeds: Array) -> Array:
    """The mask of states that can be reached from the mask `seeds`: the same search, with the edges turned round."""
    forward = Graph(rows.first_entry[rows.first_row], rows.successor, np.zeros(len(rows.successor)))
    return search(forward, np.where(seeds, 0.0, -np.inf)).rank != NOWHERE


@kernel
def toward(rows: Rows, keep: Array, arrives: Array, nearness: Array) -> Array:
    """For each state, the kept row most likely to arrive, or else to gain in `nearness`."""
    choice = np.zeros(len(rows.first_row) - 1, Index)
    for state in range(len(choice)):
        best = (-1.0, -1.0)
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if keep[row]:
                progress = 0.0
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    progress += rows.probability[entry] * (nearness[rows.successor[entry]] > nearness[state])
                if (1.0 * arrives[row], progress) > best:
                    best, choice[state] = (1.0 * arrives[row], progress), row - rows.first_row[state]
    return choice


@kernel
def _count_edges(rows: Rows, keep: Array, last_source: Array, counts: Array) -> None:
    for state in range(Index(len(rows.first_row) - 1)):
        last_source[state] = state
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if keep[row]:
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    target = rows.successor[entry]
                    counts[target] += last_source[target] != state
                    last_source[target] = state


@kernel
def _fill_edges(rows: Rows, keep: Array, last_source: Array, graph: Graph) -> None:
    for state in range(Index(len(rows.first_row) - 1)):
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
def _search(
    graph: Graph, gamma: float, paid: float, step: float, queued: Array, offers: Array, n_seeds: int, found: Search
) -> int:
    """`queued` and `offers` hold three queues in falling order: the sorted seeds, and two for other offers.

    With one or two distinct step costs, every offer fits at the end of a queue. A heap takes those that do not.
    """
    order, rank, best = found
    heap = [(0.0, 0)][:0]
    count = seed = 0
    head = tail = n_seeds
    head_2 = tail_2 = n_seeds + len(rank)
    while True:
        first = offers[unsigned(head)] if head < tail else -np.inf
        second = offers[unsigned(head_2)] if head_2 < tail_2 else -np.inf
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
            state = queued[unsigned(head if takes_first else head_2)]
            head, head_2 = head + takes_first, head_2 + (not takes_first)
        if rank[state] != NOWHERE:
            continue
        order[Index(count)], rank[state], best[state] = state, count, value
        count += 1
        for edge in range(graph.first[state], graph.first[state + 1]):
            source = graph.source[edge]
            offer = min(value, paid * graph.reward[edge] + step + gamma * value)
            if offer > best[source]:
                best[source] = offer
                prefetch(graph.source, graph.first[source])
                prefetch(graph.reward, graph.first[source])
                prefetch(graph.reward, graph.first[source + 1])
                if tail < n_seeds + len(rank) and (head == tail or offer <= offers[unsigned(tail - 1)]):
                    queued[unsigned(tail)], offers[unsigned(tail)], tail = source, offer, tail + 1
                elif tail_2 < len(queued) and (head_2 == tail_2 or offer <= offers[unsigned(tail_2 - 1)]):
                    queued[unsigned(tail_2)], offers[unsigned(tail_2)], tail_2 = source, offer, tail_2 + 1
                else:
                    heappush(heap, (-offer, signed(source)))  # type: ignore[misc]
