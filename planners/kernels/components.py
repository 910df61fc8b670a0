"""Strongly connected components, and the other questions about a model's shape."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import helper, kernel, signed, unsigned
from .graph import Graph
from .rows import Rows, entries_of_state, own_entries


class Components(NamedTuple):
    order: Array  # (states,) each component after all that it can reach, and within one, in depth-first postorder
    label: Array  # (states,) shared just within a component
    cycles: Array  # where each component that has a cycle begins and stops in `order`, in turn
    back_edges: int  # the entries that lead to a later state


def strong_components(rows: Rows) -> Components:
    """Tarjan's algorithm, which here stacks each state when it is finished rather than when it is found."""
    n_states = rows.n_states
    order = np.empty(n_states, Index)
    label = np.zeros(n_states, Index)
    cycles = np.empty(2 * n_states, np.int64)
    path = np.empty((n_states + 1, 4), Index)
    count, back_edges = _tarjan(rows, order, label, cycles, path, np.zeros(n_states, bool), np.zeros(n_states, bool))
    return Components(order, label, cycles[:count].copy(), back_edges)


_STATE, _ENTRY, _STOP, _FOUND = range(4)
"""The columns of the depth-first path: a state, where its search has got to and stops, and when it was found."""


@kernel
def _tarjan(
    rows: Rows, order: Array, low: Array, cycles: Array, path: Array, on_path: Array, has_loop: Array
) -> tuple[int, int]:
    """`low` is 0 until a state is found, and ends as its label, which is above any time of finding.

    Finished states wait at the far end of `order` for their component to be complete.
    """
    n_states = len(order)
    time = placed = n_cycles = back_edges = depth = 0
    waiting = n_states
    for root in range(n_states - 1, -1, -1):
        state = root
        is_new = low[root] == 0
        entry = stop = found = 0
        while is_new or depth:
            if is_new:  # step down, and keep the parent's place
                path[unsigned(depth), _ENTRY] = entry
                path[unsigned(depth), _STOP] = stop
                path[unsigned(depth), _FOUND] = found
                entry, stop = entries_of_state(rows, state)
                time += 1
                depth += 1
                found = time
                low[unsigned(state)] = time
                path[unsigned(depth), _STATE] = state
                on_path[unsigned(state)] = True

            # Pass over the successors that have been found, up to one that has not.
            lowest = low[unsigned(state)]
            while entry < stop and low[rows.successor[unsigned(entry)]]:
                successor = rows.successor[unsigned(entry)]
                if successor == state:
                    has_loop[successor] = True
                else:
                    back_edges += on_path[successor]
                lowest = min(lowest, low[successor])
                entry += 1
            low[unsigned(state)] = lowest
            is_new = entry < stop
            if is_new:
                state = signed(rows.successor[unsigned(entry)])
                continue

            on_path[unsigned(state)] = False
            if lowest < found:
                waiting -= 1
                order[unsigned(waiting)] = state
            else:  # it is the root of a component, whose other members are waiting
                label = NOWHERE - placed
                end = waiting
                while end < n_states and low[order[unsigned(end)]] >= found:
                    low[order[unsigned(end)]] = label
                    end += 1
                if end > waiting or has_loop[unsigned(state)]:
                    _move_reversed(order, waiting, end, placed)
                    cycles[n_cycles] = placed
                    placed += end - waiting
                    cycles[n_cycles + 1] = placed + 1
                    n_cycles += 2
                    waiting = end
                order[unsigned(placed)] = state
                low[unsigned(state)] = label
                placed += 1

            depth -= 1  # step back up
            state = signed(path[unsigned(depth), _STATE])
            entry = signed(path[unsigned(depth), _ENTRY])
            stop = signed(path[unsigned(depth), _STOP])
            found = signed(path[unsigned(depth), _FOUND])
    return n_cycles, back_edges


@helper
def _move_reversed(array: Array, begin: int, end: int, to: int) -> None:
    for step in range((end - begin) // 2):
        array[begin + step], array[end - 1 - step] = array[end - 1 - step], array[begin + step]
    for step in range(end - begin):
        array[to + step] = array[begin + step]


def by_levels(rows: Rows, components: Components) -> Array:
    """The same order, but within each component by the longest way to its first states.

    Each state still follows the same successors, so a sweep gives the same values. But now it seldom needs the
    value just before it, and the processor can work on several states at once.
    """
    order = components.order.copy()
    level = np.zeros(len(order), Index)
    starts = np.zeros(len(order) + 2, Index)
    _sort_by_level(rows, components.order, components.cycles, level, starts, order)
    return order


@kernel
def _sort_by_level(rows: Rows, order: Array, cycles: Array, level: Array, starts: Array, out: Array) -> None:
    """A counting sort for each cycle. `level` and `starts` are all 0 before and after it."""
    for run in range(0, len(cycles), 2):
        states = order[cycles[run] : cycles[run + 1]]
        deepest = 0
        for state in states:
            below = 0
            for entry in range(rows.first_entry[rows.first_row[state]], rows.first_entry[rows.first_row[state + 1]]):
                below = max(below, signed(level[rows.successor[entry]]))
            level[state] = below + 1
            deepest = max(deepest, below + 1)
            starts[below + 2] += 1
        for depth in range(deepest):
            starts[depth + 2] += starts[depth + 1]
        for state in states:
            out[cycles[run] + starts[level[state]]] = state
            starts[level[state]] += 1
            level[state] = 0
        for depth in range(deepest + 2):
            starts[depth] = 0


def weak_components(rows: Rows, joins: Array) -> Array:
    """Numbers the sets of states that the marked entries join, in either direction."""
    leader = np.arange(rows.n_states)
    _unite(rows, joins, leader)
    return np.unique(leader, return_inverse=True)[1].astype(Index)


@helper
def _find(leader: Array, state: int) -> int:
    while leader[state] != state:
        leader[state] = leader[leader[state]]
        state = leader[state]
    return state


@kernel
def _unite(rows: Rows, joins: Array, leader: Array) -> None:
    for state in range(len(leader)):
        for entry in range(rows.first_entry[rows.first_row[state]], rows.first_entry[rows.first_row[state + 1]]):
            if joins[entry]:
                one = _find(leader, state)
                other = _find(leader, signed(rows.successor[entry]))
                leader[max(one, other)] = min(one, other)
    for state in range(len(leader)):
        leader[state] = leader[leader[state]]


@kernel
def stays_within(rows: Rows, keep: Array, label: Array) -> Array:
    """The kept rows whose successors all share their state's label."""
    inside = np.empty(len(keep), np.bool_)
    for state in range(len(label)):
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            entry, stop = own_entries(rows, row)
            while keep[row] and entry < stop and label[rows.successor[unsigned(entry)]] == label[state]:
                entry += 1
            inside[row] = keep[row] & (entry == stop)
    return inside


@helper
def _has_way_on(rows: Rows, keep: Array, dead: Array, state: int) -> bool:
    """Unmarks the state's rows that can lead to a `dead` state, and tells whether any is left."""
    found = False
    for row in range(rows.first_row[state], rows.first_row[state + 1]):
        if keep[row]:
            entry, stop = own_entries(rows, row)
            while entry < stop and not dead[rows.successor[unsigned(entry)]]:
                entry += 1
            keep[row] = entry == stop and not dead[state]
            found |= keep[row]
    return found


@kernel
def drop_dead_ends_in_order(rows: Rows, keep: Array, order: Array, dead: Array, share: float) -> None:
    """The quick part of `drop_dead_ends`: passes over `order`, while each leaves under that `share` alive."""
    alive = len(order)
    while alive:
        before = alive
        alive = 0
        for state in order[:before]:
            dead[state] = not _has_way_on(rows, keep, dead, state)
            order[alive] = state
            alive += not dead[state]
        if alive >= share * before:
            return


@kernel
def drop_dead_ends(rows: Rows, keep: Array, graph: Graph, dead: Array) -> None:
    """Unmarks the rows that can lead to a `dead` state, and marks dead the states left with none, repeatedly."""
    stack = np.arange(len(dead))
    waiting = np.ones(len(dead), np.bool_)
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
                    stack[height] = source
                    waiting[source] = True
                    height += 1


@kernel
def explore_ball(rows: Rows, centre: int, steps: int, least_chance: float, seen: Array, ball: Array) -> tuple[int, int]:
    """Fills `ball` with the states that `steps` likely moves reach from `centre`, as far as it has room.

    `seen` receives 1 more than the steps to each. Returns their number, and how many of them have a move straight
    back to a state found a step earlier.
    """
    ball[0] = centre
    seen[centre] = 1
    begin = 0
    size = 1
    two_way = 0
    for step in range(2, steps + 2):
        stop = size
        for place in range(begin, stop):
            state = ball[place]
            goes_back = False
            for entry in range(rows.first_entry[rows.first_row[state]], rows.first_entry[rows.first_row[state + 1]]):
                successor = rows.successor[entry]
                if successor < len(seen) and rows.probability[entry] >= least_chance:
                    goes_back |= step > 2 and seen[successor] == step - 2
                    if not seen[successor] and size < len(ball):
                        ball[size] = successor
                        seen[successor] = step
                        size += 1
            two_way += goes_back
        begin = stop
        if size == len(ball):
            break
    return size, two_way
