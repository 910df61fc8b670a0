"""A queue of numbers in which each appears once, with the highest priority that it was given."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.jit import helper

_ABSENT = -1


class PriorityQueue(NamedTuple):
    """A binary heap. Of equal priorities, the lower number comes first."""

    heap: Array
    size: Array  # (1,)
    place: Array  # of each number in the heap, or _ABSENT
    priority: Array  # of each number

    @classmethod
    def empty(cls, count: int) -> PriorityQueue:
        return cls(np.empty(count, np.int64), np.zeros(1, np.int64), np.full(count, _ABSENT, np.int64), np.empty(count))


@helper
def is_empty(queue: PriorityQueue) -> bool:
    return queue.size[0] == 0


@helper
def insert(queue: PriorityQueue, number: int, priority: float) -> None:
    place = queue.place[number]
    if place == _ABSENT:
        place = queue.size[0]
        queue.size[0] += 1
    elif priority <= queue.priority[number]:
        return
    queue.priority[number] = priority
    while place > 0 and _comes_before(queue, number, queue.heap[(place - 1) // 2]):
        parent = (place - 1) // 2
        _put_at(queue, place, queue.heap[parent])
        place = parent
    _put_at(queue, place, number)


@helper
def take_first(queue: PriorityQueue) -> int:
    first = queue.heap[0]
    queue.size[0] -= 1
    size = queue.size[0]
    last = queue.heap[size]
    place = 0
    child = 1
    while child < size:
        if child + 1 < size and _comes_before(queue, queue.heap[child + 1], queue.heap[child]):
            child += 1
        if _comes_before(queue, last, queue.heap[child]):
            break
        _put_at(queue, place, queue.heap[child])
        place = child
        child = 2 * place + 1
    _put_at(queue, place, last)
    queue.place[first] = _ABSENT
    return first


@helper
def _comes_before(queue: PriorityQueue, one: int, other: int) -> bool:
    if queue.priority[one] == queue.priority[other]:
        return one < other
    return queue.priority[one] > queue.priority[other]


@helper
def _put_at(queue: PriorityQueue, place: int, number: int) -> None:
    queue.heap[place] = number
    queue.place[number] = place
