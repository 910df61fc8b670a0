"""Where episodes begin, and where a cliff sends the agent."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..maps.board import Board
from ..tiles.tile import GOAL
from .space import StateSpace

OPTIONS = ("start", "goal", "layout")


class Starts(NamedTuple):
    state: Array
    chance: Array
    cumulative: Array  # its last entry is exactly 1

    def draw(self, uniform: Any) -> Any:
        return self.state[self.cumulative.searchsorted(uniform, side="right")]

    def distribution(self, n_states: int) -> Array:
        chances = np.zeros(n_states)
        chances[self.state] = self.chance
        return chances


class Restarts(NamedTuple):
    """For each scene, a run of equally likely states."""

    first: Array  # (scenes + 1,)
    state: Array
    ending: Array


def starts_of(space: StateSpace) -> Starts:
    """A layout is drawn, then one of its goals, then a start."""
    by_layout = [_starts_in(space, layout) for layout in range(len(space.boards))]
    states = np.concatenate([starts.state for starts in by_layout])
    chances = np.concatenate([starts.chance for starts in by_layout])
    return _with_cumulative(states, chances / len(by_layout))


def draw_starts(space: StateSpace, options: Mapping[str, Any], uniform: Array) -> Array:
    """The same draws, one for each `uniform` number, where each of reset's `options` narrows its own.

    Only the layouts that are drawn are looked at. One with no room at the given start or goal gives way to another.
    """
    for name, is_random in (("goal", space.has_goals), ("layout", space.has_layouts)):
        if not is_random and options.get(name) is not None:
            raise ValueError(f"reset takes the option {name!r} only in a world with random_{name}=; any takes 'start'")
    starts_in = cache(partial(_starts_in, space, start=options.get("start"), goal=options.get("goal")))
    if options.get("layout") is not None:
        return starts_in(space.checked_layout(options["layout"])).draw(uniform)
    if len(space.boards) == 1:
        return starts_in(0).draw(uniform)
    return np.array([_draw_start(starts_in, len(space.boards), draw) for draw in uniform.tolist()], np.int64)


def _draw_start(starts_in: Callable[[int], Starts], n_layouts: int, uniform: float) -> int:
    layout, rest = divmod(uniform * n_layouts, 1)
    try:
        return int(starts_in(int(layout)).draw(rest))
    except ValueError:
        for other in np.random.default_rng(int(uniform * 2**53)).permutation(n_layouts):
            with suppress(ValueError):
                return int(starts_in(int(other)).draw(rest))
        raise


def _starts_in(space: StateSpace, layout: int, start: Any = None, goal: Any = None) -> Starts:
    board = space.boards[layout]
    cells = board.starts if start is None else board.open_cells("start", start)
    goals = _goal_places(board, goal, cells)
    allowed = _apart(board, goals, cells)
    scenes = space.first_scene[layout] + (goals << len(board.items))
    states = (scenes[:, None] * space.n_headings * space.n_cells + cells)[allowed]
    chances = (allowed / allowed.sum(axis=1, keepdims=True))[allowed] / len(goals)
    return _with_cumulative(states, chances)


def _with_cumulative(states: Array, chances: Array) -> Starts:
    cumulative = chances.cumsum()
    return Starts(states, chances, cumulative / cumulative[-1])


def restarts_of(space: StateSpace) -> Restarts:
    """The agent keeps its items, its goal and its map, and faces right."""
    counts, states, endings = [], [], []
    for first_scene, board in zip(space.first_scene, space.boards, strict=False):
        goals, n_sets = np.arange(max(len(board.goals), 1)), 1 << len(board.items)
        allowed = _apart(board, goals, board.starts).repeat(n_sets, axis=0)
        scene, place = allowed.nonzero()
        cell = board.starts[place]
        code = (
            np.where(cell == board.goals[scene // n_sets], GOAL, board.cells.flat[cell])
            if space.has_goals
            else board.cells.flat[cell]
        )
        counts.append(allowed.sum(axis=1))
        states.append((first_scene + scene) * space.n_headings * space.n_cells + cell)
        endings.append(space.tileset.endings[code])
    return Restarts(np.append(0, np.concatenate(counts).cumsum()), np.concatenate(states), np.concatenate(endings))


def _goal_places(board: Board, wanted: Any, starts: Array) -> Array:
    """The places among the board's goals to draw from. One that is the only start comes up only if it must."""
    if not len(board.goals):
        return np.zeros(1, np.int64)
    cells = board.goals if wanted is None else np.unique(board.frame.cells("goal", wanted))
    for cell in np.setdiff1d(cells, board.goals, assume_unique=True)[:1]:
        raise ValueError(f"{board.source}: {board.frame.position(cell)} is not among the random goals")
    if not len(cells):
        raise ValueError("goal is empty; give at least one (row, col)")
    return board.goals.searchsorted(cells[cells != starts[0]] if len(starts) == 1 < len(cells) else cells)


def _apart(board: Board, goals: Array, starts: Array) -> Array:
    """(goals, starts): an episode does not start on its random goal, unless there is no other start."""
    if not len(board.goals) or len(starts) == 1:
        return np.ones((len(goals), len(starts)), bool)
    return board.goals[goals, None] != starts
