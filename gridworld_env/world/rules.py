"""The rules of movement and reward, written once, for many cells in many scenes at a time."""

from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Position
from ..base.moves import OFFSETS, Way
from ..maps.board import RESTART
from ..tiles.codes import N_CODES
from ..tiles.tile import Tile
from ..tiles.tileset import ENDS, GOES_ON, SUCCEEDS
from .starts import restart_in
from .world import World

_EXIT = -2  # in place of a landing: the state after all layers


class Effects(NamedTuple):
    """What comes of going one way."""

    successor: Array  # a state, or below 0 a `restart_in` a scene
    reward: Array
    ending: Array  # GOES_ON, ENDS or SUCCEEDS


class _Origin(NamedTuple):
    """Where the agent stands: in any cell of some rows, and in any of the scenes."""

    rows: range
    heading: int
    cell: Array
    code: Array


class Rules:
    """The rules in some scenes. Arrays of cells, codes and effects broadcast to (scenes, rows, columns)."""

    def __init__(self, world: World, scenes: Array) -> None:
        self.scenes = scenes
        self._world = world
        self._space = world.space
        self._tileset = world.tileset
        self._movement = world.movement
        self._layouts = world.space.parts(scenes).layout
        self._looks = world.space.looks(scenes)

        # The fields of the tiles, by code. Among rewards, NaN stands for None.
        lookup = world.tileset.lookup
        self._is_closed = lookup(lambda tile: tile.blocked or tile.needs is not None)
        self._is_sealed = lookup(lambda tile: tile.sealed)
        self._one_way_down = lookup(lambda tile: _one_way(tile)[0], int)
        self._one_way_right = lookup(lambda tile: _one_way(tile)[1], int)
        self._entry_reward = lookup(lambda tile: tile.reward, float)
        self._exit_reward = lookup(lambda tile: tile.exit_reward, float)
        self._own_step_reward = lookup(lambda tile: tile.step_reward, float)
        self._is_exit = ~np.isnan(self._exit_reward)
        self._has_item = lookup(lambda tile: tile.item is not None)
        self._teleports_on_entry = lookup(lambda tile: tile.teleport is not None and tile.exit_reward is None)

    def codes(self, rows: range) -> Array:
        """The code of each cell of `rows`."""
        return self._looks.reshape(-1, *self._space.shape)[:, rows.start : rows.stop]

    def fill(self, out: Effects, rows: range, heading: int, ways: list[Way]) -> None:
        """Writes the effects of going each way from each cell of `rows`, as (scenes, rows, columns, ways)."""
        width = self._space.shape[1]
        cell = np.arange(rows.start * width, rows.stop * width).reshape(1, -1, width)
        origin = _Origin(rows, heading, cell, self.codes(rows))
        is_fixed, fixed = self._fixed_effects(origin)
        for column, way in enumerate(ways):
            moved = self._move(origin, way)
            for out_part, moved_part, fixed_part in zip(out, moved, fixed, strict=True):
                np.putmask(moved_part, is_fixed, fixed_part)
                out_part[..., column] = moved_part

    def _fixed_effects(self, origin: _Origin) -> tuple[Array, Effects]:
        """The cells where every action does the same, since they are exits or the episode is over; and what it does."""
        successor = self._state(origin.cell, origin.heading)
        ending = self._tileset.endings.take(origin.code)
        is_over = ending != GOES_ON
        if not self._is_exit.any():
            return is_over, Effects(successor, np.zeros(1), ending)
        is_leaving = self._is_exit.take(origin.code)
        reward = np.nan_to_num(self._exit_reward).take(origin.code)
        effects = Effects(successor.copy(), reward, ending)
        self._send_on(effects, is_leaving, origin.code)
        return is_over | is_leaving, effects

    def _move(self, origin: _Origin, way: Way) -> Effects:
        cell, has_bumped = self._travel(origin, way.step)
        entered = self._code_at(cell)
        effects = Effects(
            successor=self._state(cell, origin.heading + way.turn),
            reward=self._reward(way.step, cell, entered, has_bumped),
            ending=self._tileset.endings.take(entered),
        )
        if self._has_item.any():
            self._collect(effects, self._has_item.take(entered) & ~has_bumped, cell)
        if self._teleports_on_entry.any():
            self._send_on(effects, self._teleports_on_entry.take(entered) & ~has_bumped, entered)
        return effects

    # Where a move leads

    def _travel(self, origin: _Origin, step: Position) -> tuple[Array, Array]:
        """The cell where the step and the wind take the agent, and whether it bumped and stayed."""
        height, width = self._space.shape
        down, right = step
        row = np.arange(origin.rows.start, origin.rows.stop)[None, :, None]
        col = np.arange(width)
        to_row = (row + down).clip(0, height - 1)
        to_col = (col + right).clip(0, width - 1)
        is_off_the_map = (to_row != row + down) | (to_col != col + right)
        target = to_row * width + to_col

        is_refused = self._refuses(origin, target, step) if any(step) else np.zeros(origin.code.shape, bool)
        if all(step) and not self._movement.corner_cutting:
            is_refused |= self._bars_a_diagonal(origin, row * width + to_col)
            is_refused |= self._bars_a_diagonal(origin, to_row * width + col)
        has_bumped = is_refused | is_off_the_map
        if self._world.wind is None:
            return np.where(has_bumped, origin.cell, target), has_bumped

        # As in Sutton & Barto, move and wind add up before each axis is clipped to the grid.
        moved_row = np.where(is_refused, row, row + down)
        moved_col = np.where(is_refused, col, to_col)
        target = self._blown(origin, moved_row, moved_col, self._world.wind)
        return target, has_bumped & (target == origin.cell)

    def _blown(self, origin: _Origin, row: Array, col: Array, wind: Array) -> Array:
        """The cell to which the wind of the origin's column pushes the agent, one row at a time."""
        height, width = self._space.shape
        for push in range(abs(wind).max()):
            for down, is_blowing in ((-1, wind > push), (1, wind < -push)):
                next_cell = (row + down).clip(0, height - 1) * width + col
                is_pushed = is_blowing & ~self._refuses(origin, next_cell, (down, 0))
                row = row + down * is_pushed
        return row.clip(0, height - 1) * width + col

    def _bars_a_diagonal(self, origin: _Origin, beside: Array) -> Array:
        """Whether a diagonal move may not pass the corner of this cell."""
        is_barred = self._refuses(origin, beside, (0, 0))
        if self._world.radius:  # which may be too small to wall any cell off
            is_barred |= self._tileset.hazards.take(self._code_at(beside))
        return is_barred

    def _refuses(self, origin: _Origin, target: Array, step: Position) -> Array:
        """Whether the agent may not enter `target` by a step in this direction."""
        code = self._code_at(target)
        is_refused = self._is_closed.take(code)
        if self._is_sealed.any():
            is_refused |= self._is_sealed.take(code) & (code != origin.code)
        water = self._world.water
        if water is not None:
            is_refused |= water.take(target) != water.take(origin.cell)
        down, right = step
        is_against = self._one_way_down * down + self._one_way_right * right < 0
        if is_against.any():
            is_refused |= is_against.take(code) | is_against.take(origin.code)
        return is_refused

    # What it pays

    def _reward(self, step: Position, cell: Array, entered: Array, has_bumped: Array) -> Array:
        """A move pays exactly one reward: that of a bump, or else of the tile that it enters, or else of a step."""
        step_reward = self._step_reward(cell, entered)
        move_reward = step_reward * self._movement.diagonal_cost if all(step) else step_reward
        bump_reward = step_reward if self._movement.bump_reward is None else self._movement.bump_reward
        reward = self._entry_reward.take(entered)
        np.copyto(reward, move_reward, where=np.isnan(reward))
        np.putmask(reward, has_bumped, bump_reward)
        return reward

    def _step_reward(self, cell: Array, code: Array) -> Array | float:
        usual: Any = self._movement.step_reward
        if self._world.costs is not None:
            usual = -_take_from_each(self._world.costs, self._layouts, cell)
        if np.isnan(self._own_step_reward).all():
            return usual
        own = self._own_step_reward.take(code)
        return np.where(np.isnan(own), usual, own)

    # What happens on arrival

    def _collect(self, effects: Effects, has_found: Array, cell: Array) -> None:
        """Where an item is found in `cell`, changes the successor to the one that holds it."""
        at = has_found.nonzero()
        item_cells = self._space.item_cells[self._layouts[at[0]]]
        place = (item_cells == cell[at][:, None]).argmax(axis=1)
        effects.successor[at] = self._space.with_item(effects.successor[at], place)

    def _send_on(self, effects: Effects, is_sent: Array, code: Array) -> None:
        """Where an exit or a teleport with this `code` sends the agent on, changes the successor and the ending."""
        space = self._space
        at = is_sent.nonzero()
        scene_place = at[0]
        state = effects.successor[at]
        landing = self._landings()[self._layouts[scene_place] - self._layouts[0], code[at]]
        cases = [landing == _EXIT, landing == RESTART]

        on_landing = space.state_at(space.layer_of(state), landing)
        effects.successor[at] = np.select(cases, [space.exit, restart_in(space.scene_of(state))], on_landing)

        ending_by_exit = np.where(self._tileset.goals[code[at]], SUCCEEDS, ENDS)
        ending_on_landing = self._tileset.endings[self._looks[scene_place, landing.clip(min=0)]]
        effects.ending[at] = np.select(cases, [ending_by_exit, GOES_ON], ending_on_landing)

    def _landings(self) -> Array:
        """(layouts, codes): where each tile sends the agent, in the layouts from the first scene's to the last's."""
        tileset = self._tileset
        boards = self._space.boards[self._layouts[0] : self._layouts[-1] + 1]
        landings = np.full((len(boards), N_CODES), _EXIT)
        for by_code, board in zip(landings, boards, strict=True):
            for letter, landing in board.landings.items():
                code = tileset.codes[letter]
                by_code[[code, tileset.emptied[code], tileset.opened[code]]] = landing
        return landings

    # From a cell in each scene

    def _code_at(self, cell: Array) -> Array:
        return _take_from_each(self._looks, np.arange(len(self._looks)), cell)

    def _state(self, cell: Array, heading: int) -> Array:
        if self._space.n_layers == 1:
            return cell
        layers = self._space.layer_with(self.scenes, heading)
        return self._space.state_at(layers[:, None, None], cell)


def _one_way(tile: Tile) -> Position:
    """The direction of a one-way tile, and otherwise (0, 0)."""
    return OFFSETS[tile.one_way or "STAY"]


def _take_from_each(grids: Array, grid_of_scene: Array, cell: Array) -> Array:
    """For each scene, what its own one of the `grids` holds at `cell`."""
    if len(grids) == 1:
        return grids.take(cell)
    return grids.take(cell + grids[0].size * grid_of_scene[:, None, None])
