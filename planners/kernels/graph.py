"""Searches backward through a model's transitions."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import helper, kernel, prefetch, signed, unsigned
from .rows import Rows


class Graph(NamedTuple):
    """For each state, the states that can move to it."""

    first: Array  # (states + 1,)
    source: Array  # (edges,)
    reward: Array  # (edges,) the best that trying for this move pays, or empty


class Queue(NamedTuple):
    state: Array
    offer: Array

    @classmethod
    def empty(cls, size: int) -> "Queue":
        """What is never used takes no memory."""
        return cls(np.empty(size, Index), np.empty(size))


class Search(NamedTuple):
    order: Array  # the states reached, best first
    rank: Array  # (states,) each one's place in `order`, or NOWHERE
    value: Array  # (states,) the best total over any path to a seed, or -inf
    stages: Array | None = None  # if it went component by component, where each begins and stops in `order`, in turn


def reverse(rows: Rows, keep: Array | None = None, n_columns: int = 0, paid: bool = False) -> Graph:
    """The graph of all rows, or of those that `keep` marks. Only if it is `paid` does it have rewards.

    Successors may number up to `n_columns`, if that is more than the states.
    """
    n_columns = max(n_columns, rows.n_states)
    first, keep = np.zeros(n_columns + 2, Index), np.empty(0, bool) if keep is None else keep
    _count_edges(rows, keep, np.full(n_columns, NOWHERE, Index), first[2:])
    np.cumsum(first, out=first)
    graph = Graph(first[:-1], np.empty(first[-1], Index), np.empty(int(first[-1]) * paid))
    _fill_edges(rows, keep, np.full(n_columns, NOWHERE, Index), graph)
    return graph


def search(graph: Graph, worth: Array, gamma: float = 1.0, step: float = 0.0) -> Search:
    """Dijkstra's search from the states whose `worth` is finite. A move pays its reward, if any, or else `step`."""
    n_states, least = len(worth), worth.min(initial=np.inf, where=worth > -np.inf)
    better, rest = np.flatnonzero(worth > least), np.flatnonzero(worth == least)  # the rest are mostly all
    n_seeds = len(better) + len(rest)
    found = Search(np.empty(n_states, Index), np.full(n_states, NOWHERE, Index), np.full(n_states, -np.inf))
    queued, offers = queues = Queue.empty(n_seeds + 2 * n_states)
    queued[: len(better)], queued[len(better) : n_seeds] = better[np.argsort(-worth[better], kind="stable")], rest
    offers[: len(better)], offers[len(better) : n_seeds] = worth[queued[: len(better)]], least
    count = _search(graph, gamma, step, queues, n_seeds, Queue.empty(len(graph.source) + 1), found)
    return found._replace(order=found.order[:count])


def search_in_stages(graph: Graph, worth: Array, gamma: float, step: float, order: Array, label: Array) -> Search:
    """The same search, through one strongly connected component after another, given in topological `order`.

    Dijkstra's method needs moves that gain nothing. This needs that only within each component.
    """
    n_states = len(worth)
    found = Search(np.empty(n_states, Index), np.full(n_states, NOWHERE, Index), worth.copy())
    queues = Queue.empty(3 * n_states), Queue.empty(len(graph.source) + n_states + 1)
    reached = found.order[: _search_in_stages(graph, gamma, step, *queues, found, order, label)]
    changes = np.flatnonzero(np.diff(label.take(reached))) + 1
    return found._replace(order=reached, stages=np.concatenate([[0], changes.repeat(2), [len(reached)]]))


def reachable(rows: Rows, seeds: Array) -> Array:
    """The mask of states that can be reached from the mask `seeds`: the same search, with the edges turned round."""
    forward = Graph(rows.first_entry[rows.first_row], rows.successor, np.empty(0))
    return search(forward, np.where(seeds, 0.0, -np.inf)).rank != NOWHERE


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
        row, stop = signed(rows.first_row[state]), signed(rows.first_row[state + 1])
        while row < stop:
            after = row + 1 if len(keep) else stop  # all rows at once, where none is left out
            if len(keep) == 0 or keep[unsigned(row)]:
                for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(after)]):
                    target = rows.successor[entry]
                    counts[target] += last_source[target] != state
                    last_source[target] = state
            row = after


@kernel
def _fill_edges(rows: Rows, keep: Array, last_source: Array, graph: Graph) -> None:
    paid = len(graph.reward) > 0
    for state in range(Index(len(rows.first_row) - 1)):
        row, stop = signed(rows.first_row[state]), signed(rows.first_row[state + 1])
        while row < stop:
            after = row + 1 if len(keep) > 0 or paid else stop
            if len(keep) == 0 or keep[unsigned(row)]:
                begin, end, likeliest = rows.first_entry[unsigned(row)], rows.first_entry[unsigned(after)], 0.0
                for entry in range(begin, end if paid and end - begin > 1 else begin):
                    likeliest = max(likeliest, rows.probability[entry])
                for entry in range(begin, end):
                    target = rows.successor[entry]
                    is_new, last_source[target] = last_source[target] != state, state
                    graph.first[target + 1] += is_new  # the next state's start serves as the cursor
                    edge = Index(graph.first[target + 1] - 1)
                    graph.source[edge] = state
                    if paid:
                        reward = rows.reward[unsigned(row)]
                        if likeliest:  # a move that is less likely takes more tries
                            reward = min(reward, reward * (likeliest / max(rows.probability[entry], 1e-30)))
                        graph.reward[edge] = reward if is_new else max(reward, graph.reward[edge])
            row = after


@helper
def _push(heap: Queue, size: int, state: int, offer: float) -> None:
    place = size
    while place > 0 and heap.offer[(place - 1) // 2] < offer:
        parent = (place - 1) // 2
        heap.state[place], heap.offer[place], place = heap.state[parent], heap.offer[parent], parent
    heap.state[place], heap.offer[place] = state, offer


@helper
def _pop(heap: Queue, size: int) -> None:
    """Replaces the best offer by the one at `size`, which is the last."""
    place, child = 0, 1
    while child < size:
        child += heap.offer[child + 1] > heap.offer[child]
        if heap.offer[child] <= heap.offer[size]:
            break
        heap.state[place], heap.offer[place], place, child = heap.state[child], heap.offer[child], child, 2 * child + 1
    heap.state[place], heap.offer[place] = heap.state[size], heap.offer[size]


@kernel
def _search(graph: Graph, gamma: float, step: float, queues: Queue, n_seeds: int, heap: Queue, found: Search) -> int:
    return _settle(graph, gamma, step, queues, n_seeds, heap, 0, found, 0, None)


@kernel
def _search_in_stages(
    graph: Graph, gamma: float, step: float, queues: Queue, heap: Queue, found: Search, order: Array, label: Array
) -> int:
    count = begin = 0
    while begin < len(order):
        stop, least = begin, np.inf
        while stop < len(order) and label[order[unsigned(stop)]] == label[order[unsigned(begin)]]:
            least, stop = min(least, found.value[order[unsigned(stop)]]), stop + 1
        n_seeds = heaped = 0
        for state in order[begin:stop]:  # its seeds are what the components before it have offered
            if found.value[state] > least:
                _push(heap, heaped, state, found.value[state])
                heaped += 1
            elif least > -np.inf:
                queues.state[unsigned(n_seeds)], queues.offer[unsigned(n_seeds)], n_seeds = state, least, n_seeds + 1
        count, begin = _settle(graph, gamma, step, queues, n_seeds, heap, heaped, found, count, label), stop
    return count


@helper
def _settle(
    graph: Graph,
    gamma: float,
    step: float,
    queues: Queue,
    n_seeds: int,
    heap: Queue,
    heaped: int,
    found: Search,
    count: int,
    label: Array | None,
) -> int:
    """`queues` holds three in falling order: the sorted seeds, and two for other offers.

    With one or two distinct step costs, every offer fits at the end of a queue. The heap takes those that do not.
    A state with another `label` gets its offer, and is left for later.
    """
    (order, rank, best, _), (queued, offers) = found, queues
    seed = 0
    head = tail = n_seeds
    head_2 = tail_2 = n_seeds + len(rank)
    while True:
        first = offers[unsigned(head)] if head < tail else -np.inf
        second = offers[unsigned(head_2)] if head_2 < tail_2 else -np.inf
        value = max(max(first, second), heap.offer[0] if heaped else -np.inf)
        if seed < n_seeds and (offers[seed] > value or (label is None and offers[seed] == offers[0])):
            state, value, seed = queued[seed], offers[seed], seed + 1
        elif value == -np.inf:
            return count
        elif value > max(first, second):
            state, heaped = heap.state[0], heaped - 1
            _pop(heap, heaped)
        else:
            takes_first = first == value
            state = queued[unsigned(head if takes_first else head_2)]
            head, head_2 = head + takes_first, head_2 + (not takes_first)
        if rank[state] != NOWHERE:
            continue
        order[unsigned(count)], rank[state], best[state] = state, count, value
        count += 1
        for edge in range(graph.first[state], graph.first[state + 1]):
            source = graph.source[edge]
            offer = (graph.reward[edge] if len(graph.reward) else step) + gamma * value
            if label is not None:  # noqa: SIM102  (numba drops this branch only if the test stands alone)
                if label[source] != label[state]:
                    best[source] = max(best[source], offer)
                    continue
            offer = min(offer, value)
            if offer > best[source]:
                best[source] = offer
                prefetch(graph.source, graph.first[source])
                if len(graph.reward):
                    prefetch(graph.reward, graph.first[source])
                    prefetch(graph.reward, graph.first[source + 1])
                if tail < n_seeds + len(rank) and (head == tail or offer <= offers[unsigned(tail - 1)]):
                    queued[unsigned(tail)], offers[unsigned(tail)], tail = source, offer, tail + 1
                elif tail_2 < n_seeds + 2 * len(rank) and (head_2 == tail_2 or offer <= offers[unsigned(tail_2 - 1)]):
                    queued[unsigned(tail_2)], offers[unsigned(tail_2)], tail_2 = source, offer, tail_2 + 1
                else:
                    _push(heap, heaped, source, offer)
                    heaped += 1
