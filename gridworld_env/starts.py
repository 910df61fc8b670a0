"""Where episodes begin, and where a cliff sends the agent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .board import Board
from .space import StateSpace
from .tiles import GOAL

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


def starts_of(space: StateSpace, options: Mapping[str, Any]) -> Starts:
    """A layout is drawn, then one of its goals, then a start. Each of reset's `options` narrows its own draw."""
    start, goal, layout = (options.get(name) for name in OPTIONS)
    for name, is_dropped in (("goal", not space.has_goals), ("layout", not space.has_layouts)):
        if is_dropped and options.get(name) is not None:
            raise ValueError(f"reset takes the option {name!r} only in a world with random_{name}=; any takes 'start'")
    layouts = range(len(space.boards)) if layout is None else [space.checked_layout(layout)]
    states, chances, refusals = [], [], []
    for number in layouts:
        board = space.boards[number]
        try:
            cells = board.starts if start is None else board.open_cells("start", start)
            goals = _goal_places(board, goal, cells)
        except ValueError as refusal:  # another layout may have room there
            refusals.append(refusal)
            continue
        allowed, scenes = _apart(board, goals, cells), space.first_scene[number] + (goals << len(board.items))
        states.append((scenes[:, None] * space.n_headings * space.n_cells + cells)[allowed])
        chances.append((allowed / allowed.sum(axis=1, keepdims=True))[allowed] / len(goals))
    if not states:
        raise refusals[0]
    chance = np.concatenate(chances) / len(states)
    return Starts(np.concatenate(states), chance, (cumulative := chance.cumsum()) / cumulative[-1])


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
