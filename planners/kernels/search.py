"""Dijkstra's search, backward through a model's transitions."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import helper, kernel, prefetch, unsigned
from .graph import Graph
from .rows import Rows


class Search(NamedTuple):
    order: Array  # the states reached, best first
    rank: Array  # (states,) each one's place in `order`, or NOWHERE
    value: Array  # (states,) the best total over any path to a seed, or -inf
    stages: Array | None = None  # if it went component by component, where each begins and stops in `order`, in turn

    @classmethod
    def starting_from(cls, value: Array) -> Search:
        return cls(np.empty(len(value), Index), np.full(len(value), NOWHERE, Index), value)


class _Offers(NamedTuple):
    """States, each with the value that a path offers it. What is never used takes no memory."""

    state: Array
    offer: Array

    @classmethod
    def empty(cls, size: int) -> _Offers:
        return cls(np.empty(size, Index), np.empty(size))


def search(graph: Graph, worth: Array, gamma: float = 1.0, step: float = 0.0) -> Search:
    """From the states whose `worth` is finite. A move pays its reward, if the graph has those, or else `step`."""
    n_states = len(worth)
    least = worth.min(initial=np.inf, where=worth > -np.inf)
    better = np.flatnonzero(worth > least)  # mostly few, so only they are sorted
    seeds = np.append(better[np.argsort(-worth[better], kind="stable")], np.flatnonzero(worth == least))
    queues = _Offers.empty(len(seeds) + 2 * n_states)
    queues.state[: len(seeds)] = seeds
    queues.offer[: len(seeds)] = worth[seeds]
    heap = _Offers.empty(len(graph.source) + 1)
    found = Search.starting_from(np.full(n_states, -np.inf))
    count = _search(graph, gamma, step, queues, len(seeds), heap, found)
    return found._replace(order=found.order[:count])


def search_in_stages(graph: Graph, worth: Array, gamma: float, step: float, order: Array, label: Array) -> Search:
    """The same search, through one strongly connected component after another, given in topological `order`.

    Dijkstra's method needs moves that gain nothing. This needs that only within each component.
    """
    n_states = len(worth)
    queues = _Offers.empty(3 * n_states)
    heap = _Offers.empty(len(graph.source) + n_states + 1)
    found = Search.starting_from(worth.copy())
    count = _search_in_stages(graph, gamma, step, queues, heap, found, order, label)
    reached = found.order[:count]
    changes = np.flatnonzero(np.diff(label.take(reached))) + 1
    return found._replace(order=reached, stages=np.concatenate([[0], changes.repeat(2), [count]]))


def reachable(rows: Rows, seeds: Array) -> Array:
    """The mask of states that can be reached from the mask `seeds`: the same search, with the edges turned round."""
    forward = Graph(rows.first_entry[rows.first_row], rows.successor, np.empty(0))
    return search(forward, np.where(seeds, 0.0, -np.inf)).rank != NOWHERE


@kernel
def _search(
    graph: Graph, gamma: float, step: float, queues: _Offers, n_seeds: int, heap: _Offers, found: Search
) -> int:
    return _settle(graph, gamma, step, queues, n_seeds, heap, 0, found, 0, None)


@kernel
def _search_in_stages(
    graph: Graph, gamma: float, step: float, queues: _Offers, heap: _Offers, found: Search, order: Array, label: Array
) -> int:
    count = 0
    begin = 0
    while begin < len(order):
        stop = begin
        least = np.inf
        while stop < len(order) and label[order[unsigned(stop)]] == label[order[unsigned(begin)]]:
            least = min(least, found.value[order[unsigned(stop)]])
            stop += 1

        n_seeds = 0
        n_heaped = 0
        for state in order[begin:stop]:  # its seeds are what the components before it have offered
            if found.value[state] > least:
                _push(heap, n_heaped, state, found.value[state])
                n_heaped += 1
            elif least > -np.inf:
                _put(queues, n_seeds, state, least)
                n_seeds += 1
        count = _settle(graph, gamma, step, queues, n_seeds, heap, n_heaped, found, count, label)
        begin = stop
    return count


@helper
def _settle(
    graph: Graph,
    gamma: float,
    step: float,
    queues: _Offers,
    n_seeds: int,
    heap: _Offers,
    n_heaped: int,
    found: Search,
    count: int,
    label: Array | None,
) -> int:
    """Ranks states from `count` on, best offer first, and returns the new count.

    `queues` holds three in falling order: the sorted seeds, and two for other offers. With one or two distinct step
    costs, every offer fits at the end of a queue. The heap takes those that do not. A state with another `label` gets
    its offer, and is left for later.
    """
    offers = queues.offer
    seed = 0
    head = tail = n_seeds
    end = n_seeds + len(found.rank)
    second_head = second_tail = end
    second_end = end + len(found.rank)
    while True:
        first = offers[unsigned(head)] if head < tail else -np.inf
        second = offers[unsigned(second_head)] if second_head < second_tail else -np.inf
        heaped = heap.offer[0] if n_heaped else -np.inf
        value = max(max(first, second), heaped)
        if seed < n_seeds and (offers[seed] > value or (label is None and offers[seed] == offers[0])):
            state = queues.state[seed]
            value = offers[seed]
            seed += 1
        elif value == -np.inf:
            return count
        elif value > max(first, second):
            state = heap.state[0]
            n_heaped -= 1
            _pop(heap, n_heaped)
        else:
            takes_first = first == value  # as a number, since a branch here could not be predicted
            state = queues.state[unsigned(head if takes_first else second_head)]
            head += takes_first
            second_head += not takes_first
        if found.rank[state] != NOWHERE:
            continue
        found.order[unsigned(count)] = state
        found.rank[state] = count
        found.value[state] = value
        count += 1

        for edge in range(graph.first[state], graph.first[state + 1]):
            source = graph.source[edge]
            offer = (graph.reward[edge] if len(graph.reward) else step) + gamma * value
            if label is not None:  # noqa: SIM102  (numba drops this branch only if the test stands alone)
                if label[source] != label[state]:
                    found.value[source] = max(found.value[source], offer)
                    continue
            offer = min(offer, value)
            if offer > found.value[source]:
                found.value[source] = offer
                _fetch_edges(graph, source)
                if tail < end and _fits_after(offers, head, tail, offer):
                    _put(queues, tail, source, offer)
                    tail += 1
                elif second_tail < second_end and _fits_after(offers, second_head, second_tail, offer):
                    _put(queues, second_tail, source, offer)
                    second_tail += 1
                else:
                    _push(heap, n_heaped, source, offer)
                    n_heaped += 1


@helper
def _fetch_edges(graph: Graph, state: Any) -> None:
    prefetch(graph.source, graph.first[state])
    if len(graph.reward):
        prefetch(graph.reward, graph.first[state])
        prefetch(graph.reward, graph.first[state + 1])


@helper
def _fits_after(offers: Array, head: int, tail: int, offer: float) -> bool:
    """Whether a queue would still be in falling order."""
    return head == tail or offer <= offers[unsigned(tail - 1)]


@helper
def _put(offers: _Offers, place: int, state: Any, offer: float) -> None:
    offers.state[unsigned(place)] = state
    offers.offer[unsigned(place)] = offer


@helper
def _push(heap: _Offers, size: int, state: Any, offer: float) -> None:
    place = size
    while place > 0 and heap.offer[(place - 1) // 2] < offer:
        parent = (place - 1) // 2
        _put(heap, place, heap.state[parent], heap.offer[parent])
        place = parent
    _put(heap, place, state, offer)


@helper
def _pop(heap: _Offers, size: int) -> None:
    """Replaces the best offer by the one at `size`, which is the last."""
    place = 0
    child = 1
    while child < size:
        child += heap.offer[child + 1] > heap.offer[child]
        if heap.offer[child] <= heap.offer[size]:
            break
        _put(heap, place, heap.state[child], heap.offer[child])
        place = child
        child = 2 * place + 1
    _put(heap, place, heap.state[size], heap.offer[size])
