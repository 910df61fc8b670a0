"""What a state is: a cell in a layer, with the number `layer * cells + cell`.

The layout, the goal and the items held make a *scene*, and with the heading a *layer*. They count in that order, so
the heading changes fastest. A plain world has one layer. If there are exit cells, one more state follows all layers.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array, Position, divide_up
from ..base.moves import HEADINGS
from ..maps.board import Board
from ..tiles.codes import GOAL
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


class SceneParts(NamedTuple):
    """What a scene is made of. Each part is a number, or an array with one for each of many scenes."""

    layout: Any
    goal: Any  # its cell, or -1 if the goal is not random
    held: Any  # a bit for each item


class Block(NamedTuple):
    """A run of states that makes up whole layers, or else whole rows of one layer."""

    states: range
    layers: range
    rows: range


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbering:
    """The arithmetic between states, layers, scenes and cells. It works on numbers, and on arrays of them."""

    n_cells: int
    n_headings: int

    def state_at(self, layer: Any, cell: Any) -> Any:
        return layer * self.n_cells + cell

    def layer_and_cell(self, state: Any) -> tuple[Any, Any]:
        return divmod(state, self.n_cells)

    def layer_of(self, state: Any) -> Any:
        return state // self.n_cells

    def cell_of(self, state: Any) -> Any:
        return state % self.n_cells

    def layer_with(self, scene: Any, heading: int = 0) -> Any:
        """The layer of a scene and a heading. The heading is a number of right turns, and wraps round."""
        return scene * self.n_headings + heading % self.n_headings

    def scene_and_heading(self, layer: Any) -> tuple[Any, Any]:
        return divmod(layer, self.n_headings)

    def scene_of(self, state: Any) -> Any:
        return state // self.n_cells // self.n_headings

    def with_item(self, state: Any, place: Any) -> Any:
        """The state in which the item at this place among the board's is held too."""
        return state + (1 << place) * self.n_headings * self.n_cells


@dataclass(frozen=True, eq=False, kw_only=True)
class StateSpace(Numbering):
    """All the states of a world. No other code knows how they are numbered."""

    boards: tuple[Board, ...]
    """One for each layout."""
    tileset: TileSet
    shape: tuple[int, int]
    has_goals: bool
    """Whether each episode draws a goal."""
    has_layouts: bool
    """Whether each episode draws a layout."""
    n_scenes: int
    n_layers: int
    exit: int
    """The number that follows those of all layers. It is a state only if there are exit cells."""
    n_states: int

    # Scenes

    @property
    def has_heading(self) -> bool:
        return self.n_headings > 1

    @property
    def has_exit(self) -> bool:
        return self.n_states > self.exit

    @property
    def most_items(self) -> int:
        """The number of items in the layout that has the most."""
        return int(self.item_cells.shape[1])

    @property
    def is_plain(self) -> bool:
        """Whether a state is just a cell."""
        return not (self.has_heading or self.has_goals or self.has_layouts or self.most_items)

    @cached_property
    def item_cells(self) -> Array:
        """(layouts, most items): the cell where each item lies, or -1."""
        cells = np.full((len(self.boards), self._n_items.max()), -1)
        for layout, board in enumerate(self.boards):
            cells[layout, : len(board.items)] = board.items
        return cells

    def scenes_of(self, layout: int) -> range:
        return range(self._first_scene[layout], self._first_scene[layout + 1])

    def count_layers(self, layout: int) -> int:
        return len(self.scenes_of(layout)) * self.n_headings

    def opening_scene(self, layout: int, goal_place: Any) -> Any:
        """The scene with no items held, for the goal at this place among the board's; or an array of them."""
        return self._first_scene[layout] + (goal_place << len(self.boards[layout].items))

    def parts(self, scene: Any) -> SceneParts:
        """What a scene is made of, or each of an array of them."""
        layout = self._first_scene.searchsorted(scene, side="right") - 1
        goal_place, held = np.divmod(scene - self._first_scene[layout], 1 << self._n_items[layout])
        if self.has_goals:
            goal = self._goal_cells[self._first_goal[layout] + goal_place]
        else:
            goal = np.full_like(goal_place, -1)
        return SceneParts(layout, goal, held)

    def board_of(self, layer: int) -> Board:
        scene, _ = self.scene_and_heading(layer)
        return self.boards[self.parts(scene).layout]

    def looks(self, scenes: Array) -> Array:
        """(scenes, cells): the code of each cell, with items gone, doors open and the goal in place. Read-only."""
        if self.n_scenes == 1 and len(scenes) == 1 and not self.has_goals:
            return self._cells
        parts = self.parts(scenes)
        looks = self._cells[parts.layout]
        for place in range(self.most_items):
            holding = np.flatnonzero(parts.held >> place & 1)
            cells = self.item_cells[parts.layout[holding], place]
            looks[holding, cells] = self.tileset.emptied[looks[holding, cells]]
        for door in self._keys:
            is_open = self._opens(door, parts)
            np.putmask(looks, (looks == door) & is_open[:, None], self.tileset.opened[door])
        if self.has_goals:
            looks[np.arange(len(looks)), parts.goal] = GOAL
        return looks

    def look(self, scene: int) -> Array:
        """(rows, columns): the `looks` of one scene."""
        return self.looks(np.array([scene])).reshape(self.shape)

    # States

    def split(self, state: Any) -> tuple[Any, Any, Any, Any]:
        """The scene, heading, row and column of a state, or of an array of them. The exit's scene is `n_scenes`."""
        layer, cell = divmod(state, self.n_cells)
        scene, heading = divmod(layer, self.n_headings)
        row, col = divmod(cell, self.shape[1])
        return scene, heading, row, col

    def code_at(self, state: int) -> int:
        """The code of the cell where the agent stands."""
        return self.look(self.scene_of(state)).item(self.cell_of(state))

    def positions(self, states: Array) -> Array:
        """(n, 2): the row and column of each state, leaving out the exit."""
        cells = self.cell_of(states[states < self.exit].astype(np.int64))
        return np.column_stack(np.divmod(cells, self.shape[1]))

    def grid(self, by_state: Any, layer: int) -> Array:
        """One layer's share of an (S, ...) array, as (rows, columns, ...)."""
        array = np.asarray(by_state)
        if array.shape[:1] != (self.n_states,):
            raise ValueError(f"expected an entry for each of the {self.n_states} states, not shape {array.shape}")
        first = self.state_at(layer, 0)
        return array[first : first + self.n_cells].reshape(self.shape + array.shape[1:])

    def states_on(self, is_wanted: Array) -> Array:
        """(S,): whether the agent stands on a cell whose code is set in this lookup."""
        by_scene = is_wanted[self.looks(np.arange(self.n_scenes))]
        mask = np.zeros(self.n_states, bool)
        mask[: self.exit] = by_scene.repeat(self.n_headings, axis=0).ravel()
        return mask

    def decode(self, state: int) -> State:
        if state == self.exit:
            raise ValueError(f"state {state} is where exit cells lead, and has no position")
        layer, cell = self.layer_and_cell(state)
        scene, heading = self.scene_and_heading(layer)
        layout, goal, held = map(int, self.parts(scene))
        board = self.boards[layout]
        held_cells = [item_cell for place, item_cell in enumerate(board.items) if held >> place & 1]
        return State(
            position=board.frame.position(cell),
            heading=HEADINGS[heading] if self.has_heading else None,
            items=frozenset(map(board.frame.position, held_cells)),
            goal=board.frame.position(goal) if self.has_goals else None,
            layout=layout if self.has_layouts else None,
        )

    def encode_layer(
        self, usual: int, heading: Any = None, items: Any = None, goal: Any = None, layout: Any = None
    ) -> int:
        """The layer with these parts. One that is None is as in the `usual` layer, which holds no items."""
        self._refuse_fixed_parts(heading, goal, layout)
        usual_scene, usual_heading = self.scene_and_heading(usual)
        usual_parts = self.parts(usual_scene)
        layout = int(usual_parts.layout) if layout is None else self.checked_layout(layout)
        board = self.boards[layout]
        goal_place = 0
        if self.has_goals:
            cell = usual_parts.goal if goal is None else board.frame.cell("goal", goal)
            goal_place = board.goal_places(np.array([cell])).item()
        if heading is not None and heading not in HEADINGS:
            raise ValueError(f"heading must be one of {' '.join(HEADINGS)}, not {heading!r}")
        turns = usual_heading if heading is None else HEADINGS.index(heading)
        held = 0 if items is None else _held(board, items)
        return int(self.layer_with(self.opening_scene(layout, goal_place) + held, turns))

    def checked_layout(self, layout: Any) -> int:
        if isinstance(layout, bool) or not isinstance(layout, Integral) or not 0 <= int(layout) < len(self.boards):
            raise ValueError(f"layout must be a whole number from 0 to {len(self.boards) - 1}, not {layout!r}")
        return int(layout)

    # Runs of states, for building the table

    def whole_rows(self, states: range) -> range:
        """The states of all the map rows that `states` lie in. The exit lies in none."""
        width = self.shape[1]
        first = states.start // width * width
        stop = min(divide_up(states.stop, width) * width, self.exit)
        return range(first, stop)

    def blocks(self, states: range, most_cells: int) -> Iterator[Block]:
        """Cuts `whole_rows` into blocks of at most so many cells, or of one row."""
        height, width = self.shape
        most_rows = max(1, most_cells // width)
        first = states.start
        while first < states.stop:
            layer, cell = self.layer_and_cell(first)
            row = cell // width
            room = min(most_rows, (states.stop - first) // width)
            if row == 0 and room >= height:
                layers = range(layer, layer + room // height)
                rows = range(height)
            else:
                layers = range(layer, layer + 1)
                rows = range(row, min(row + room, height))
            stop = first + len(layers) * len(rows) * width
            yield Block(range(first, stop), layers, rows)
            first = stop

    def by_heading(self, layers: range) -> Iterator[tuple[int, Array, slice]]:
        """For each heading among `layers`: that heading, its scenes, and which of the layers those are."""
        for offset, first_layer in enumerate(layers[: self.n_headings]):
            facing = slice(offset, None, self.n_headings)
            _, heading = self.scene_and_heading(first_layer)
            scenes, _ = self.scene_and_heading(np.array(layers[facing]))
            yield heading, scenes, facing

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the arrays that follow from the boards."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    # What each layout has, as arrays, so that many scenes can be looked up at a time

    @cached_property
    def _cells(self) -> Array:
        """(layouts, cells): the codes."""
        rows = [board.cells.reshape(1, -1) for board in self.boards]
        if len(rows) == 1:  # a single map may be huge, so it is not copied
            return rows[0]
        return np.concatenate(rows)

    @cached_property
    def _first_scene(self) -> Array:
        return np.cumsum([0, *map(_count_scenes, self.boards)])

    @cached_property
    def _n_items(self) -> Array:
        return np.array([len(board.items) for board in self.boards])

    @cached_property
    def _first_goal(self) -> Array:
        """Where each layout's goals begin among `_goal_cells`."""
        return np.cumsum([0, *(len(board.goals) for board in self.boards)])

    @cached_property
    def _goal_cells(self) -> Array:
        return np.concatenate([board.goals for board in self.boards])

    @cached_property
    def _keys(self) -> dict[int, Array]:
        """For the code of each door, the bits of the items that it needs in each layout."""
        keys = {}
        for letter, tile in self.tileset.tiles.items():
            if tile.needs:
                by_layout = [_bits(board.items_named(tile.needs)) for board in self.boards]
                keys[self.tileset.codes[letter]] = np.array(by_layout)
        return keys

    def _opens(self, door: int, parts: SceneParts) -> Array:
        """Whether the items held in each scene open the door with this code."""
        keys = self._keys[door][parts.layout]
        keys_held = parts.held & keys
        count = self.tileset.tile_of(door).count
        if count is None:
            return keys_held == keys
        return _count_bits(keys_held) >= count

    def _refuse_fixed_parts(self, heading: Any, goal: Any, layout: Any) -> None:
        """Refuses a part of a state that does not vary in this world."""
        for name, given, varies, argument in (
            ("heading", heading, self.has_heading, "heading=True"),
            ("goal", goal, self.has_goals, "random_goal="),
            ("layout", layout, self.has_layouts, "random_layout="),
        ):
            if given is not None and not varies:
                raise ValueError(f"a state of this world has no {name}; make the world with {argument}")


def make_space(boards: Sequence[Board], tileset: TileSet, has_heading: bool, has_layouts: bool) -> StateSpace:
    """Counts the states, and refuses too many before they take any memory."""
    n_cells = boards[0].cells.size
    n_headings = len(HEADINGS) if has_heading else 1
    n_scenes = sum(map(_count_scenes, boards))
    n_layers = n_scenes * n_headings
    exit_state = n_layers * n_cells
    if exit_state > MAX_STATES:
        raise _too_many_states(exit_state, boards, n_headings)
    has_exits = any(tile.ends and not tile.terminal for tile in tileset.tiles.values())
    return StateSpace(
        n_cells=n_cells,
        n_headings=n_headings,
        boards=tuple(boards),
        tileset=tileset,
        shape=boards[0].frame.shape,
        has_goals=len(boards[0].goals) > 0,
        has_layouts=has_layouts,
        n_scenes=n_scenes,
        n_layers=n_layers,
        exit=exit_state,
        n_states=exit_state + 1 if has_exits else exit_state,
    )


def _count_scenes(board: Board) -> int:
    return max(len(board.goals), 1) << len(board.items)


def _too_many_states(n_states: int, boards: Sequence[Board], n_headings: int) -> ValueError:
    n_cells = boards[0].cells.size
    n_items = max(len(board.items) for board in boards)
    n_goals = max(len(board.goals) for board in boards)
    factors = {
        f"{n_cells:,} cells": n_cells,
        f"2^{n_items} sets of its {n_items:,} items": 1 + n_items,
        f"{n_headings} headings": n_headings,
        f"{n_goals:,} goals": n_goals,
        f"{len(boards):,} layouts": len(boards),
    }
    product = " x ".join(factor for factor, size in factors.items() if size > 1)
    count = f"{n_states:,}" if n_states < 10**30 else f"over 2^{n_states.bit_length() - 1}"
    return ValueError(
        f"this world would have {count} states, past the limit of {MAX_STATES:,}: {product}; use fewer of these"
    )


def _bits(places: Iterable[int]) -> int:
    return sum(1 << place for place in set(places))


def _count_bits(numbers: Array) -> Array:
    as_bytes = numbers.astype(np.uint32)[:, None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=1).sum(axis=1)


def _held(board: Board, items: Any) -> int:
    """The bits of some items. Each is given by its position, or by a name that stands for all of that name."""
    if isinstance(items, str):
        items = [items]
    places = []
    for item in items:
        if isinstance(item, str):
            found = board.items_named(item)
        else:
            found = np.flatnonzero(board.items == board.frame.cell("an item", item)).tolist()
        if not found:
            how = "named" if isinstance(item, str) else "at"
            raise ValueError(f"{board.source} has no item {how} {item!r}")
        places += found
    return _bits(places)
