"""A relaxed incomplete LU factorisation of I - gamma P, for a chain: a model with one row a state."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import kernel, signed, unsigned
from .layout import chance_to_leave
from .rows import Rows


class Splitting(NamedTuple):
    """The matrix, with states in `order` and rows divided by their pivots, as (I - L) + (I - U) + diag(excess).

    L holds the moves to earlier states and U those to later ones. The preconditioner is (I - U)(I - L).
    """

    order: Array  # (states,)
    bounds: Array  # (2 * states + 1,) where each state's entries of L begin, and then those of U
    column: Array
    weight: Array
    previous: Array  # (states,) the entry of L for the state just before, which is kept apart for speed
    pivot: Array  # (states,)
    excess: Array  # (states,)


def split(
    chain: Rows, gamma: float, states: Array, rank: Array, relaxation: float, peel: bool
) -> tuple[Splitting, int]:
    """Orders `states` so that each comes after its likeliest successor, as far as cycles allow.

    Their places are written into `rank`, which must be NOWHERE for them, and higher than any place for the others.
    With `peel`, the states that no cycle leads to go last. Nothing before them depends on them, so a solver need
    iterate on just the others, whose number is returned too.
    """
    n_states = len(states)
    splitting = Splitting(
        order=np.empty(n_states, Index),
        bounds=np.zeros(2 * n_states + 1, Index),
        column=np.empty(len(chain.successor), Index),
        weight=np.empty(len(chain.successor)),
        previous=np.empty(n_states),
        pivot=np.empty(n_states),
        excess=np.empty(n_states),
    )
    n_core = n_states
    if peel:
        n_core = _peel(chain, states, splitting.order, rank, np.zeros(len(rank), Index))
    _follow_likeliest(chain, states, splitting.order, rank)
    _split(chain, gamma, rank, splitting)
    _factorise(splitting, n_core, relaxation, np.empty((n_core, 3)))
    return splitting, n_core


@kernel
def _peel(chain: Rows, states: Array, order: Array, rank: Array, sources: Array) -> int:
    """Fills `order` from its end with the states that no unplaced state leads to. Returns how many are left."""
    for state in states:
        for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
            sources[chain.successor[entry]] += chain.successor[entry] != state
    free = done = len(states)
    for state in states:
        order[unsigned(free - 1)] = state
        free -= sources[state] == 0
    while done > free:
        done -= 1
        state = order[unsigned(done)]
        rank[state] = done
        for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
            successor = chain.successor[entry]
            if successor != state:
                sources[successor] -= 1
                if sources[successor] == 0:
                    order[unsigned(free - 1)] = successor
                    free -= 1
    return free


@kernel
def _follow_likeliest(chain: Rows, states: Array, order: Array, rank: Array) -> None:
    """Walks from each state by likeliest successors until it meets a placed one, and places that walk in reverse."""
    count = 0
    for root in states:
        begin = count
        state = root
        while rank[state] == NOWHERE:
            order[unsigned(count)] = state
            rank[state] = count
            count += 1
            likeliest = state
            chance = 0.0
            for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
                if chain.probability[entry] > chance and chain.successor[entry] != state:
                    likeliest = chain.successor[entry]
                    chance = chain.probability[entry]
            state = likeliest
        for step in range((count - begin) // 2):
            low = unsigned(begin + step)
            high = unsigned(count - 1 - step)
            order[low], order[high] = order[high], order[low]
            rank[order[low]] = low
            rank[order[high]] = high


@kernel
def _split(chain: Rows, gamma: float, rank: Array, out: Splitting) -> None:
    """Leaves the matrix's own diagonal in `excess`."""
    size = 0
    for place, state in enumerate(out.order):
        out.excess[place] = 1.0
        out.previous[place] = 0.0
        for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
            column = signed(rank[chain.successor[entry]])
            if column == place - 1:
                out.previous[place] += gamma * chain.probability[entry]
            elif column < place:
                out.column[unsigned(size)] = column
                out.weight[unsigned(size)] = gamma * chain.probability[entry]
                size += 1
        out.bounds[2 * place + 1] = size

        for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
            column = signed(rank[chain.successor[entry]])
            if column == place:
                out.excess[place] = chance_to_leave(chain, state, state, gamma)
            elif column > place:
                out.column[unsigned(size)] = column
                out.weight[unsigned(size)] = gamma * chain.probability[entry]
                size += 1
        out.bounds[2 * place + 2] = size


_SUM, _LARGEST_AT, _LARGEST = range(3)
"""The columns of `back`: the sum of the row, and the column and the weight of its largest entry."""


@kernel
def _factorise(out: Splitting, n_core: int, relaxation: float, back: Array) -> None:
    """Eliminates from the last state back, changing only the diagonal.

    What a later state sends straight back is exact, so birth-death chains need one step. Of the other fill,
    the share `relaxation` is moved onto the diagonal. `back` is room for three facts about each row of L.
    """
    for place in range(len(out.order) - 1, -1, -1):
        first = out.bounds[2 * place]
        middle = out.bounds[2 * place + 1]
        stop = out.bounds[2 * place + 2]
        pivot = diagonal = out.excess[place]
        fill = 0.0
        for entry in range(middle, stop):
            later = out.column[entry]
            if later < n_core:
                returned = back[later, _LARGEST] * (back[later, _LARGEST_AT] == place)
                pivot -= out.weight[entry] * returned
                fill += out.weight[entry] * (back[later, _SUM] - returned)
        # A row of chances leaves a pivot of at least its sum in L. A transpose's may not, and must be held to it.
        earlier = out.previous[place]
        for entry in range(first, middle):
            earlier += out.weight[entry]
        least_pivot = min(pivot, max(earlier, (1 - relaxation) * pivot))
        pivot = max(pivot - relaxation * fill, least_pivot, 1e-15 * diagonal)

        scale = 1 / pivot
        out.previous[place] *= scale
        total = largest = out.previous[place]
        target = place - 1.0
        for entry in range(first, stop):
            out.weight[entry] *= scale
        for entry in range(first, middle):
            total += out.weight[entry]
            target = float(out.column[entry]) if out.weight[entry] > largest else target
            largest = max(largest, out.weight[entry])
        if place < n_core:
            back[place, _SUM] = total
            back[place, _LARGEST_AT] = target
            back[place, _LARGEST] = largest
        out.pivot[place] = pivot
        out.excess[place] = diagonal * scale - 2


@kernel
def forward(splitting: Splitting, right: Array, lower: Array) -> None:
    """Solves (I - L) lower = right."""
    last = 0.0
    for place in range(len(right)):
        total = right[place]
        for entry in range(splitting.bounds[unsigned(2 * place)], splitting.bounds[unsigned(2 * place + 1)]):
            total += splitting.weight[entry] * lower[splitting.column[entry]]
        last = total + splitting.previous[place] * last
        lower[place] = last


@kernel
def backward(splitting: Splitting, right: Array, lower: Array, upper: Array, out: Array) -> None:
    """Solves (I - U) upper = right + excess * lower, and gives out = lower + upper.

    After `forward`, that is Eisenstat's form of the preconditioned product. Columns past the last state are
    read from `upper` as they stand.
    """
    for step in range(len(right)):
        place = unsigned(len(right) - 1 - step)
        total = right[place] + splitting.excess[place] * lower[place]
        side = 2 * (len(right) - step)
        for entry in range(splitting.bounds[unsigned(side - 1)], splitting.bounds[unsigned(side)]):
            total += splitting.weight[entry] * upper[splitting.column[entry]]
        upper[place] = total
        out[place] = lower[place] + total


@kernel
def combine(out: Array, keep: float, a: float, x: Array, b: float, y: Array) -> None:
    """out = keep * out + a * x + b * y, with no temporaries."""
    for place in range(len(out)):
        out[place] = keep * out[place] + a * x[place] + b * y[place]


@kernel
def dots(x: Array, y: Array, z: Array) -> tuple[float, float]:
    """x.y and x.z, each in two sums that need not wait for one another. BLAS would start threads of its own."""
    xy = xy_odd = xz = xz_odd = 0.0
    for pair in range(len(x) // 2):
        even = unsigned(2 * pair)
        odd = unsigned(2 * pair + 1)
        xy += x[even] * y[even]
        xy_odd += x[odd] * y[odd]
        xz += x[even] * z[even]
        xz_odd += x[odd] * z[odd]
    if len(x) % 2:
        xy = xy + x[-1] * y[-1]
        xz = xz + x[-1] * z[-1]
    return xy + xy_odd, xz + xz_odd


@kernel
def fill_is_within(first: Array, column: Array, most: int) -> bool:
    """Whether the Cholesky factor of a symmetric pattern has at most `most` entries, by its elimination tree."""
    parent = np.full(len(first) - 1, -1)
    last_row = np.full(len(first) - 1, -1)
    for row in range(len(parent)):
        for entry in range(first[row], first[row + 1]):
            node = signed(column[entry])
            while node < row and last_row[node] != row:
                last_row[node] = row
                most -= 1
                if parent[node] < 0:
                    parent[node] = row
                node = parent[node]
        if most < 0:
            return False
    return True
