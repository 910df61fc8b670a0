"""What the single env's `step` draws from: the table in a form that is quick in Python, the restarts, or `P`."""

from dataclasses import dataclass
from typing import Any

from .p_table import Entry, PTable
from .starts import Restarts, scene_of_restart
from .table import Table


@dataclass(frozen=True, slots=True)
class StepTable:
    """The table as flat memoryviews and lists, which give Python numbers far faster than arrays do."""

    successor: Any  # at `state * n_ways + way`, as are the next two
    reward: Any
    ending: Any
    n_ways: int
    pattern: Any  # for each state
    branches: list[list[list[tuple[float, int]]]]  # for each pattern and action, each possible (chance, way)


def step_table_of(table: Table) -> StepTable:
    ways_by_action = table.way.tolist()
    branches = []
    for chances_by_action in table.chance.tolist():
        branches.append(list(map(_possible_branches, chances_by_action, ways_by_action, strict=True)))
    return StepTable(
        successor=table.successor.reshape(-1).data,
        reward=table.reward.reshape(-1).data,
        ending=table.ending.reshape(-1).data,
        n_ways=table.successor.shape[1],
        pattern=table.pattern.data,
        branches=branches,
    )


def draw_restart(restarts: Restarts, successor: int, draw: float) -> tuple[int, int]:
    """The state and the ending for a successor below 0, given a number from 0 up to 1."""
    scene = scene_of_restart(successor)
    first, stop = restarts.first[scene : scene + 2].tolist()
    at = min(first + int(draw * (stop - first)), stop - 1)
    return restarts.state.item(at), restarts.ending.item(at)


def draw_entry(P: PTable, state: int, action: int, draw: float) -> Entry:
    """One entry of `P[state][action]`, given a number from 0 up to 1. The user may have edited them."""
    try:
        entries = P[state][action]
    except LookupError:
        entries = []
    chosen = None
    total = 0.0
    for entry in entries:
        probability = entry[0]
        if total <= draw and probability > 0:
            chosen = entry
        total += probability
    if chosen is None or not abs(total - 1) <= 1e-6:
        raise ValueError(f"the probabilities of P[{state}][{action}] add up to {total}, not 1")
    return chosen


def _possible_branches(chances: list[float], ways: list[int]) -> list[tuple[float, int]]:
    return [(chance, way) for chance, way in zip(chances, ways, strict=True) if chance > 0]
