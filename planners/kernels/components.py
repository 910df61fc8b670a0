"""Strongly connected components, and the other questions about a model's shape."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import helper, kernel, signed, unsigned
from .graph import Graph
from .rows import Rows


class Components(NamedTuple):
    order: Array  # (states,) each component after all that it can reach, and within one, in depth-first postorder
    label: Array  # (states,) shared just within a component
    cycles: Array  # where each component that has a cycle begins and stops in `order`, in turn
    back_edges: int  # the entries that lead to a later state


def strong_components(rows: Rows) -> Components:
    """Tarjan's algorithm, which here stacks each state when it is finished rather than when it is found."""
    n_states = rows.n_states
    order, label, cycles = np.empty(n_states, Index), np.zeros(n_states, Index), np.empty(2 * n_states, np.int64)
    count, back_edges = _tarjan(
        rows, order, label, cycles, np.empty((n_states + 1, 4), Index), np.zeros((2, n_states), bool)
    )
    return Components(order, label, cycles[:count].copy(), back_edges)


@kernel
def _tarjan(rows: Rows, order: Array, low: Array, cycles: Array, path: Array, flags: Array) -> tuple[int, int]:
    """`low` is 0 until a state is found, and ends as its label, which is above any time of finding.

    Finished states wait at the far end of `order` for their component to be complete.
    """
    n_states, on_path, has_loop = len(order), flags[0], flags[1]
    time = placed = n_cycles = back_edges = depth = 0
    waiting = n_states
    for root in range(n_states - 1, -1, -1):
        state, is_new = root, low[root] == 0
        entry = stop = found = 0
        while is_new or depth:
            if is_new:
                frame = path[unsigned(depth)]
                frame[1], frame[2], frame[3] = entry, stop, found  # the parent's place
                entry = signed(rows.first_entry[rows.first_row[unsigned(state)]])
                stop = signed(rows.first_entry[rows.first_row[unsigned(state + 1)]])
                time, depth = time + 1, depth + 1
                found = low[unsigned(state)] = time
                path[unsigned(depth), 0], on_path[unsigned(state)], is_new = state, True, False
            lowest = low[unsigned(state)]
            while entry < stop and low[rows.successor[unsigned(entry)]]:
                successor = rows.successor[unsigned(entry)]
                if successor == state:
                    has_loop[successor] = True
                else:
                    back_edges += on_path[successor]
                lowest, entry = min(lowest, low[successor]), entry + 1
            low[unsigned(state)] = lowest
            if entry < stop:
                state, is_new = signed(rows.successor[unsigned(entry)]), True
                continue
            on_path[unsigned(state)] = False
            if lowest < found:
                waiting -= 1
                order[unsigned(waiting)] = state
            else:
                label, end = NOWHERE - placed, waiting
                while end < n_states and low[order[unsigned(end)]] >= found:
                    low[order[unsigned(end)]], end = label, end + 1
                if end > waiting or has_loop[unsigned(state)]:
                    _move_reversed(order, waiting, end, placed)
                    cycles[n_cycles], cycles[n_cycles + 1] = placed, placed + end - waiting + 1
                    n_cycles, placed, waiting = n_cycles + 2, placed + end - waiting, end
                order[unsigned(placed)], low[unsigned(state)] = state, label
                placed += 1
            depth -= 1
            frame = path[unsigned(depth)]
            state, entry, stop, found = signed(frame[0]), signed(frame[1]), signed(frame[2]), signed(frame[3])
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
    _sort_by_level(
        rows, components.order, components.cycles, np.zeros(len(order), Index), np.zeros(len(order) + 2, Index), order
    )
    return order


@kernel
def _sort_by_level(rows: Rows, order: Array, cycles: Array, level: Array, starts: Array, out: Array) -> None:
    for run in range(0, len(cycles), 2):
        states, deepest = order[cycles[run] : cycles[run + 1]], 0
        for state in states:
            below = 0
            for entry in range(rows.first_entry[rows.first_row[state]], rows.first_entry[rows.first_row[state + 1]]):
                below = max(below, signed(level[rows.successor[entry]]))
            level[state], deepest = below + 1, max(deepest, below + 1)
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
                one, other = _find(leader, state), _find(leader, signed(rows.successor[entry]))
                leader[max(one, other)] = min(one, other)
    for state in range(len(leader)):
        leader[state] = leader[leader[state]]


@kernel
def stays_within(rows: Rows, keep: Array, label: Array) -> Array:
    """The kept rows whose successors all share their state's label."""
    inside = np.empty(len(keep), np.bool_)
    for state in range(len(label)):
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            entry, stop = signed(rows.first_entry[row]), signed(rows.first_entry[row + 1])
            while keep[row] and entry < stop and label[rows.successor[unsigned(entry)]] == label[state]:
                entry += 1
            inside[row] = keep[row] & (entry == stop)
    return inside


@helper
def _has_way_on(rows: Rows, keep: Array, dead: Array, state: int) -> bool:
    found = False
    for row in range(rows.first_row[state], rows.first_row[state + 1]):
        if keep[row]:
            entry, stop = signed(rows.first_entry[row]), signed(rows.first_entry[row + 1])
            while entry < stop and not dead[rows.successor[unsigned(entry)]]:
                entry += 1
            keep[row] = lives = entry == stop and not dead[state]
            found |= lives
    return found


@kernel
def drop_dead_ends_in_order(rows: Rows, keep: Array, order: Array, dead: Array, share: float) -> None:
    """The quick part of `drop_dead_ends`: passes over `order`, while each leaves under that `share` alive."""
    alive, before = len(order), len(order) * 1000
    while 0 < alive < share * before:
        alive, before = 0, alive
        for state in order[:before]:
            dead[state] = not _has_way_on(rows, keep, dead, state)
            order[alive], alive = state, alive + (not dead[state])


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


@kernel
def explore_ball(rows: Rows, centre: int, steps: int, least_chance: float, seen: Array, ball: Array) -> tuple[int, int]:
    """Fills `ball` with the states that `steps` likely moves reach from `centre`, as far as it has room.

    Returns their number, and how many of them have a move straight back to a state found earlier.
    """
    ball[0], seen[centre] = centre, 1
    begin, size, two_way = 0, 1, 0
    for step in range(2, steps + 2):
        stop = size
        for place in range(begin, stop):
            state, goes_back = ball[place], False
            for entry in range(rows.first_entry[rows.first_row[state]], rows.first_entry[rows.first_row[state + 1]]):
                successor = rows.successor[entry]
                if successor < len(seen) and rows.probability[entry] >= least_chance:
                    goes_back |= seen[successor] == step - 2 > 0
                    if not seen[successor] and size < len(ball):
                        ball[size], seen[successor], size = successor, step, size + 1
            two_way += goes_back
        begin = stop
        if size == len(ball):
            break
    return size, two_way
