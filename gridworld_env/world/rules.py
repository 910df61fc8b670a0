"""The rules of movement and reward, written once, for many cells in many scenes at a time."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Position
from ..base.moves import OFFSETS, Way
from ..maps.board import RESTART
from ..tiles.codes import N_CODES
from ..tiles.tile import Tile
from ..tiles.tileset import ENDS, GOES_ON, SUCCEEDS
from .patch import Patch, Target
from .starts import restart_in
from .world import World

_EXIT = -2  # in place of a landing: the state after all layers


class Effects(NamedTuple):
    """What comes of going one way."""

    successor: Array  # a state, or below 0 a `restart_in` a scene
    reward: Array
    ending: Array  # GOES_ON, ENDS or SUCCEEDS


class _Ground(NamedTuple):
    """What bars the way into each cell of a patch."""

    patch: Patch
    is_closed: Array
    water: Array | None


class Rules:
    """The rules in some scenes. Its arrays are those of a `Patch`."""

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
        wind = self._world.wind
        reach = 1 if wind is None else 1 + int(abs(wind).max())
        patch = Patch(self._looks, self._space.shape, rows, reach)
        water = None if self._world.water is None else self._world.water.take(patch.cell)
        ground = _Ground(patch, self._is_closed.take(patch.code), water)
        # What comes of entering a cell does not depend on where the agent came from, so it is worked out once.
        arrivals = cache(partial(self._arrivals, patch))
        entry_rewards = cache(partial(self._entry_rewards, patch))
        is_fixed, in_place = self._in_place(patch, heading)

        # Writing each way's effects in one piece, and turning them round at the end, is twice as fast as by columns.
        by_way = Effects(*(np.empty((len(ways), *array.shape[:-1]), array.dtype) for array in out))
        for place, way in enumerate(ways):
            target, has_bumped = self._travel(ground, way.step)
            stays = has_bumped | is_fixed
            successor, ending = arrivals(heading + way.turn)
            on_entry = Effects(successor, entry_rewards(all(way.step)), ending)
            for effect, if_it_moves, if_it_stays in zip(by_way, on_entry, in_place, strict=True):
                effect[place] = target(if_it_moves)
                np.copyto(effect[place], if_it_stays, where=stays)
        for array, effect in zip(out, by_way, strict=True):
            array[...] = np.moveaxis(effect, 0, -1)

    # What comes of a move. It pays exactly one reward: that of a bump, of the tile that it enters, or of a step

    def _in_place(self, patch: Patch, heading: int) -> tuple[Array, Effects]:
        """The origins where every action does the same, since they are exits or the episode is over.

        The effects are what it does there, and elsewhere those of a bump.
        """
        code = patch.here(patch.code)
        cell = patch.here(patch.cell)
        ending = self._tileset.endings.take(code)
        is_over = ending != GOES_ON
        bump_reward = self._movement.bump_reward
        reward = np.where(is_over, 0.0, self._step_reward(cell, code) if bump_reward is None else bump_reward)
        effects = Effects(self._state(cell, heading), reward, ending)
        if not self._is_exit.any():
            return is_over, effects
        is_leaving = self._is_exit.take(code)
        np.copyto(effects.reward, self._exit_reward.take(code), where=is_leaving)
        self._send_on(effects.successor, effects.ending, is_leaving, code)
        return is_over | is_leaving, effects

    def _arrivals(self, patch: Patch, heading: int) -> tuple[Array, Array]:
        """The successor and the ending of entering each cell, with this heading."""
        successor = self._state(patch.cell, heading)
        ending = self._tileset.endings.take(patch.code)
        if self._has_item.any():
            self._collect(successor, self._has_item.take(patch.code), patch.cell)
        if self._teleports_on_entry.any():
            self._send_on(successor, ending, self._teleports_on_entry.take(patch.code), patch.code)
        return successor, ending

    def _entry_rewards(self, patch: Patch, is_diagonal: bool) -> Array:
        """What entering each cell pays."""
        step_reward = self._step_reward(patch.cell, patch.code)
        if is_diagonal:
            step_reward = step_reward * self._movement.diagonal_cost
        own = self._entry_reward.take(patch.code)
        return np.where(np.isnan(own), step_reward, own)

    def _step_reward(self, cell: Array, code: Array) -> Array | float:
        usual: Any = self._movement.step_reward
        if self._world.costs is not None:
            usual = -_take_from_each(self._world.costs, self._layouts, cell)
        if np.isnan(self._own_step_reward).all():
            return usual
        own = self._own_step_reward.take(code)
        return np.where(np.isnan(own), usual, own)

    def _collect(self, successor: Array, has_found: Array, cell: Array) -> None:
        """Where an item is found in `cell`, changes the successor to the one that holds it."""
        at = has_found.nonzero()
        item_cells = self._space.item_cells[self._layouts[at[0]]]
        place = (item_cells == np.broadcast_to(cell, has_found.shape)[at][:, None]).argmax(axis=1)
        successor[at] = self._space.with_item(successor[at], place)

    def _send_on(self, successor: Array, ending: Array, is_sent: Array, code: Array) -> None:
        """Where an exit or a teleport with this `code` sends the agent on, changes the successor and the ending."""
        space = self._space
        at = is_sent.nonzero()
        scene_place = at[0]
        state = successor[at]
        landing = self._landings()[self._layouts[scene_place] - self._layouts[0], code[at]]
        cases = [landing == _EXIT, landing == RESTART]

        on_landing = space.state_at(space.layer_of(state), landing)
        successor[at] = np.select(cases, [space.exit, restart_in(space.scene_of(state))], on_landing)

        ending_by_exit = np.where(self._tileset.goals[code[at]], SUCCEEDS, ENDS)
        ending_on_landing = self._tileset.endings[self._looks[scene_place, landing.clip(min=0)]]
        ending[at] = np.select(cases, [ending_by_exit, GOES_ON], ending_on_landing)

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

    def _state(self, cell: Array, heading: int) -> Array:
        """A fresh array, with the state at `cell` in each scene."""
        layers = self._space.layer_with(self.scenes, heading)
        return self._space.state_at(layers[:, None, None].astype(np.int32), cell)

    # Where a move leads

    def _travel(self, ground: _Ground, step: Position) -> tuple[Target, Array]:
        """The cell where the step and the wind take the agent unless it bumps, and whether it bumped and stayed."""
        patch = ground.patch
        down, right = step
        target = patch.beside(step)
        is_refused = self._refuses(ground, target, step) if any(step) else np.zeros((1, 1, 1), bool)
        if all(step) and not self._movement.corner_cutting:
            is_refused = is_refused | self._bars_a_diagonal(ground, patch.beside((0, right)))
            is_refused = is_refused | self._bars_a_diagonal(ground, patch.beside((down, 0)))
        has_bumped = is_refused | patch.leaves_the_map(step)
        if self._world.wind is None:
            return target, has_bumped

        # As in Sutton & Barto, move and wind add up before each axis is clipped to the grid.
        moved_row = np.where(is_refused, patch.row, patch.row + down)
        moved_col = np.where(is_refused, patch.col, patch.col + right)
        target = self._blown(ground, moved_row, moved_col, self._world.wind)
        return target, has_bumped & (target(patch.cell) == patch.here(patch.cell))

    def _blown(self, ground: _Ground, row: Array, col: Array, wind: Array) -> Target:
        """The cell to which the wind of the origin's column pushes the agent, one row at a time."""
        last_row = self._space.shape[0] - 1
        for push in range(int(abs(wind).max())):
            for down, is_blowing in ((-1, wind > push), (1, wind < -push)):
                next_row = np.where(is_blowing, row + down, row)
                is_refused = self._refuses(ground, ground.patch.at(next_row.clip(0, last_row), col), (down, 0))
                row = np.where(is_refused, row, next_row)
        return ground.patch.at(row.clip(0, last_row), col)

    def _bars_a_diagonal(self, ground: _Ground, beside: Target) -> Array:
        """Whether a diagonal move may not pass the corner of this cell."""
        is_barred = self._refuses(ground, beside, (0, 0))
        if self._world.radius and self._tileset.hazards.any():  # the radius may be too small to wall any cell off
            is_barred = is_barred | self._tileset.hazards.take(beside(ground.patch.code))
        return is_barred

    def _refuses(self, ground: _Ground, target: Target, step: Position) -> Array:
        """Whether the agent may not enter `target` by a step in this direction."""
        patch = ground.patch
        is_refused = target(ground.is_closed)
        if self._is_sealed.any():
            code = target(patch.code)
            is_refused = is_refused | (self._is_sealed.take(code) & (code != patch.here(patch.code)))
        if ground.water is not None:
            is_refused = is_refused | (target(ground.water) != patch.here(ground.water))
        down, right = step
        is_against = self._one_way_down * down + self._one_way_right * right < 0
        if is_against.any():
            is_refused = is_refused | is_against.take(target(patch.code)) | is_against.take(patch.here(patch.code))
        return is_refused


def _one_way(tile: Tile) -> Position:
    """The direction of a one-way tile, and otherwise (0, 0)."""
    return OFFSETS[tile.one_way or "STAY"]


def _take_from_each(grids: Array, grid_of_scene: Array, cell: Array) -> Array:
    """For each scene, what its own one of the `grids` holds at `cell`."""
    if len(grids) == 1:
        return grids.take(cell)
    return grids.take(cell + grids[0].size * grid_of_scene[:, None, None])
