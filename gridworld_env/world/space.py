"""What a state is: a cell in a layer, with the number `layer * cells + cell`.

The layout, the goal and the items held make a *scene*, and with the heading a *layer*. They count in that order, so
the heading changes fastest. A plain world has one layer. If there are exit cells, one more state follows all layers.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array, Position
from ..base.moves import HEADINGS
from ..maps.board import Board
from ..tiles.tile import GOAL
from ..tiles.tileset import TileSet

MAX_STATES = checks.MAX_CELLS


class State(NamedTuple):
    """What `env.decode` gives. A part that does not vary in this world is None, or empty.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> env = gym.make("GridWorld-v0", layout=["SK.DG"], heading=True)
        >>> _ = env.reset()
        >>> env.decode(env.step(2)[0])
        State(position=(0, 1), heading='R', items=frozenset({(0, 1)}), goal=None, layout=None)
    """

    position: Position
    """The agent's (row, col)."""
    heading: str | None
    """"R", "D", "L" or "U"."""
    items: frozenset[Position]
    """Where each item that is held was found."""
    goal: Position | None
    """The episode's goal, under `random_goal=`."""
    layout: int | None
    """The place of the episode's map in `random_layout=`."""


class StateSpace:
    def __init__(self, boards: Sequence[Board], tileset: TileSet, has_heading: bool, has_layouts: bool) -> None:
        self.boards, self.tileset, self.has_layouts, self.shape = boards, tileset, has_layouts, boards[0].frame.shape
        self.n_cells, self.n_headings = boards[0].cells.size, len(HEADINGS) if has_heading else 1
        self.has_goals = len(boards[0].goals) > 0
        scenes = [max(len(board.goals), 1) << len(board.items) for board in boards]
        self.n_scenes = sum(scenes)
        self.n_layers = self.n_scenes * self.n_headings
        self.exit = self.n_layers * self.n_cells
        if self.exit > MAX_STATES:
            raise ValueError(self._too_many_states())
        self.n_states = self.exit + any(tile.ends and not tile.terminal for tile in tileset.tiles.values())

        # What each layout has, as arrays for many scenes at a time.
        self.first_scene = np.cumsum([0, *scenes])
        self.n_items = np.array([len(board.items) for board in boards])
        self.item_cells = np.full((len(boards), self.n_items.max()), -1)
        for cells, board in zip(self.item_cells, boards, strict=True):
            cells[: len(board.items)] = board.items
        self._first_goal = np.cumsum([0, *(len(board.goals) for board in boards)])
        self._goal_cells = np.concatenate([board.goals for board in boards])
        self._keys = {
            tileset.codes[letter]: np.array([_bits(board.items_named(tile.needs)) for board in boards])
            for letter, tile in tileset.tiles.items()
            if tile.needs
        }

    @property
    def is_plain(self) -> bool:
        """Whether a state is just a cell."""
        return not (self.n_headings > 1 or self.has_goals or self.has_layouts or self.item_cells.size)

    @cached_property
    def _cells(self) -> Array:
        """(layouts, cells). A single map, which may be huge, is not copied."""
        first, *others = (board.cells.reshape(1, -1) for board in self.boards)
        return np.concatenate([first, *others]) if others else first

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cells"}

    def parts(self, scene: Any) -> tuple[Any, Any, Any]:
        """Of a scene or an array of them: the layout, the goal's cell or -1, and a bit for each item held."""
        layout = self.first_scene.searchsorted(scene, side="right") - 1
        goal, held = np.divmod(scene - self.first_scene[layout], 1 << self.n_items[layout])
        return layout, self._goal_cells[self._first_goal[layout] + goal] if self.has_goals else goal - 1, held

    def looks(self, scenes: Array) -> Array:
        """(scenes, cells): the code of each cell, with items gone, doors open and the goal in place. Read-only."""
        if self.n_scenes == 1 == len(scenes) and not self.has_goals:
            return self._cells
        layout, goal, held = self.parts(scenes)
        looks, tileset = self._cells[layout], self.tileset
        for bit in range(self.item_cells.shape[1]):
            holding = np.flatnonzero(held >> bit & 1)
            at = holding, self.item_cells[layout[holding], bit]
            looks[at] = tileset.emptied[looks[at]]
        for door, keys in self._keys.items():
            count = tileset.tiles[tileset.letters[door]].count
            found = held & keys[layout]
            is_open = found == keys[layout] if count is None else _count_bits(found) >= count
            np.putmask(looks, (looks == door) & is_open[:, None], tileset.opened[door])
        if self.has_goals:
            looks[np.arange(len(looks)), goal] = GOAL
        return looks

    def grid(self, by_state: Any, layer: int) -> Array:
        array = np.asarray(by_state)
        if array.shape[:1] != (self.n_states,):
            raise ValueError(f"expected an entry for each of the {self.n_states} states, not shape {array.shape}")
        return array[layer * self.n_cells :][: self.n_cells].reshape(self.shape + array.shape[1:])

    def positions(self, states: Array) -> Array:
        """(n, 2): the row and column of each state that has them."""
        return np.column_stack(np.divmod(states[states < self.exit].astype(np.int64) % self.n_cells, self.shape[1]))

    def code_at(self, state: int) -> int:
        layer, cell = divmod(state, self.n_cells)
        return self.looks(np.array([layer // self.n_headings])).item(cell)

    def decode(self, state: int) -> State:
        if state == self.exit:
            raise ValueError(f"state {state} is where exit cells lead, and has no position")
        layer, cell = divmod(state, self.n_cells)
        scene, heading = divmod(layer, self.n_headings)
        layout, goal, held = map(int, self.parts(scene))
        board = self.boards[layout]
        return State(
            board.frame.position(cell),
            HEADINGS[heading] if self.n_headings > 1 else None,
            frozenset(board.frame.position(at) for bit, at in enumerate(board.items) if held >> bit & 1),
            board.frame.position(goal) if self.has_goals else None,
            layout if self.has_layouts else None,
        )

    def layer_of(self, usual: int, heading: Any = None, items: Any = None, goal: Any = None, layout: Any = None) -> int:
        """The layer with these parts. One that is None is as in the `usual` layer, which holds no items."""
        self.check_parts(heading=heading, goal=goal, layout=layout)
        own_layout, own_goal, _ = map(int, self.parts(usual // self.n_headings))
        layout = own_layout if layout is None else self.checked_layout(layout)
        board, scene = self.boards[layout], int(self.first_scene[layout])
        if self.has_goals:
            cell = own_goal if goal is None else board.frame.cell("goal", goal)
            if cell not in board.goals:
                raise ValueError(f"{board.source}: {board.frame.position(cell)} is not among the random goals")
            scene += int(board.goals.searchsorted(cell)) << len(board.items)
        if heading is not None and heading not in HEADINGS:
            raise ValueError(f"heading must be one of {' '.join(HEADINGS)}, not {heading!r}")
        facing = usual % self.n_headings if heading is None else HEADINGS.index(heading)
        return (scene + _held(board, () if items is None else items)) * self.n_headings + facing

    def check_parts(self, **given: Any) -> None:
        """Refuses a part of a state that does not vary in this world."""
        varies = {"heading": self.n_headings > 1, "goal": self.has_goals, "layout": self.has_layouts}
        for name, value in given.items():
            if value is not None and not varies[name]:
                argument = "heading=True" if name == "heading" else f"random_{name}="
                raise ValueError(f"a state of this world has no {name}; make the world with {argument}")

    def checked_layout(self, layout: Any) -> int:
        if isinstance(layout, bool) or not isinstance(layout, Integral) or not 0 <= int(layout) < len(self.boards):
            raise ValueError(f"layout must be a whole number from 0 to {len(self.boards) - 1}, not {layout!r}")
        return int(layout)

    def _too_many_states(self) -> str:
        n_items, n_goals = (max(len(getattr(board, name)) for board in self.boards) for name in ("items", "goals"))
        factors = {
            f"{self.n_cells:,} cells": self.n_cells,
            f"2^{n_items} sets of its {n_items:,} items": 1 + n_items,
            f"{self.n_headings} headings": self.n_headings,
            f"{n_goals:,} goals": n_goals,
            f"{len(self.boards):,} layouts": len(self.boards),
        }
        count = f"{self.exit:,}" if self.exit < 10**30 else f"over 2^{self.exit.bit_length() - 1}"
        return (
            f"this world would have {count} states, past the limit of {MAX_STATES:,}: "
            + " x ".join(factor for factor, size in factors.items() if size > 1)
            + "; use fewer of these"
        )


def _bits(places: Iterable[int]) -> int:
    return sum(1 << place for place in set(places))


def _count_bits(numbers: Array) -> Array:
    return np.unpackbits(numbers.astype(np.uint32)[:, None].view(np.uint8), axis=1).sum(axis=1)


def _held(board: Board, items: Any) -> int:
    """From positions of items, and names that stand for every item of that name."""
    places = []
    for item in [items] if isinstance(items, str) else items:
        if isinstance(item, str):
            found = board.items_named(item)
        else:
            found = np.flatnonzero(board.items == board.frame.cell("an item", item)).tolist()
        if not found:
            raise ValueError(f"{board.source} has no item {'named' if isinstance(item, str) else 'at'} {item!r}")
        places += found
    return _bits(places)
