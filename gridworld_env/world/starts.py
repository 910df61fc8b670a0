"""Where episodes begin, and where a cliff sends the agent."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..maps.board import Board
from ..tiles.codes import GOAL
from .space import StateSpace

OPTIONS = ("start", "goal", "layout")
"""The options of `reset`."""


class Starts(NamedTuple):
    """The states that an episode can start in, each with its chance."""

    state: Array
    chance: Array
    cumulative: Array  # its last entry is exactly 1

    def draw(self, uniform: Any) -> Any:
        """The start for a number from 0 up to 1, or for each of an array of them."""
        return self.state[self.cumulative.searchsorted(uniform, side="right")]

    def distribution(self, n_states: int) -> Array:
        chances = np.zeros(n_states)
        chances[self.state] = self.chance
        return chances


class Restarts(NamedTuple):
    """For each scene, a run of equally likely states that a cliff leads to."""

    first: Array  # (scenes + 1,) where each scene's run begins
    state: Array
    ending: Array  # what arriving there does to the episode


NO_RESTARTS = Restarts(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0, np.uint8))


def restart_in(scene: Any) -> Any:
    """The successor, below 0, that stands in the table for a restart in this scene."""
    return -1 - scene


def scene_of_restart(successor: Any) -> Any:
    """The inverse of `restart_in`."""
    return -1 - successor


def starts_of(space: StateSpace) -> Starts:
    """A layout is drawn, then one of its goals, then a start."""
    by_layout = [_starts_in(space, layout) for layout in range(len(space.boards))]
    states = np.concatenate([starts.state for starts in by_layout])
    chances = np.concatenate([starts.chance for starts in by_layout])
    return _with_cumulative(states, chances / len(by_layout))


def draw_starts(space: StateSpace, options: Mapping[str, Any], uniform: Array) -> Array:
    """A start for each `uniform` number, where each of reset's `options` narrows its own draw.

    Only the layouts that are drawn are looked at.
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


def restarts_of(space: StateSpace) -> Restarts:
    """The agent keeps its items, its goal and its map, and faces right."""
    counts = []
    states = []
    endings = []
    for layout, board in enumerate(space.boards):
        scenes = np.array(space.scenes_of(layout))
        goals = space.parts(scenes).goal
        is_allowed = _apart(goals, board.starts)
        scene_place, start_place = is_allowed.nonzero()
        cells = board.starts[start_place]
        codes = np.where(cells == goals[scene_place], GOAL, board.cells.flat[cells])
        counts.append(is_allowed.sum(axis=1))
        states.append(space.state_at(space.layer_with(scenes[scene_place]), cells))
        endings.append(space.tileset.endings[codes])
    first = np.append(0, np.concatenate(counts).cumsum())
    return Restarts(first, np.concatenate(states), np.concatenate(endings))


def _draw_start(starts_in: Callable[[int], Starts], n_layouts: int, uniform: float) -> int:
    """Draws a layout and a start in it. A layout with no room at the given start or goal gives way to another."""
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
    if space.has_goals:
        goal_places = _goal_places(board, goal, cells)
        is_allowed = _apart(board.goals[goal_places], cells)
    else:
        goal_places = np.zeros(1, np.int64)
        is_allowed = np.ones((1, len(cells)), bool)
    layers = space.layer_with(space.opening_scene(layout, goal_places))
    states = space.state_at(layers[:, None], cells)
    chances_given_the_goal = is_allowed / is_allowed.sum(axis=1, keepdims=True)
    return _with_cumulative(states[is_allowed], chances_given_the_goal[is_allowed] / len(goal_places))


def _with_cumulative(states: Array, chances: Array) -> Starts:
    cumulative = chances.cumsum()
    return Starts(states, chances, cumulative / cumulative[-1])


def _goal_places(board: Board, wanted: Any, starts: Array) -> Array:
    """The places among the board's goals to draw from. One that is the only start comes up only if it must."""
    cells = board.goals if wanted is None else np.unique(board.frame.cells("goal", wanted))
    if not len(cells):
        raise ValueError("goal is empty; give at least one (row, col)")
    places = board.goal_places(cells)
    if len(starts) == 1 and len(cells) > 1:
        return places[cells != starts[0]]
    return places


def _apart(goals: Array, starts: Array) -> Array:
    """(goals, starts): an episode does not start on its random goal, unless there is no other start."""
    if len(starts) == 1:
        return np.ones((len(goals), 1), bool)
    return goals[:, None] != starts
