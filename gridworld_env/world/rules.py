"""The rules of movement and reward, written once, for many cells in many scenes at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array, Position
from ..base.moves import OFFSETS, Way
from ..maps.board import RESTART
from ..tiles.codes import N_CODES
from ..tiles.tileset import ENDS
from .world import World

_EXIT = -2  # in place of a landing: the state after all layers


class Rules:
    """For some scenes. Its arrays have the shape (scenes, rows, columns).

    A successor below 0 stands for a restart in the scene `-1 - successor`.
    """

    def __init__(self, world: World, scenes: Array) -> None:
        self.world, self.space, lookup = world, world.space, world.tileset.lookup
        self.scenes, self.layouts, self.looks = scenes, self.space.parts(scenes)[0], self.space.looks(scenes)
        self.blocked = lookup(lambda tile: tile.blocked or tile.needs is not None)
        self.hazards = world.tileset.hazards
        self.sealed = lookup(lambda tile: tile.sealed)
        self.one_way = np.stack(
            [lookup(lambda tile: OFFSETS[tile.one_way or "STAY"][axis], int) for axis in (0, 1)],  # noqa: B023
            axis=1,
        )
        self.entry_reward = lookup(lambda tile: tile.reward, float)
        self.exit_reward = lookup(lambda tile: tile.exit_reward, float)
        self.step_reward = lookup(lambda tile: tile.step_reward, float)
        self.exits = ~np.isnan(self.exit_reward)
        self.items = lookup(lambda tile: tile.item is not None)
        self.teleports = lookup(lambda tile: tile.teleport is not None and tile.exit_reward is None)

    def outcomes(self, rows: range, heading: int, ways: Sequence[Way], out: Sequence[Array]) -> None:
        """Fills the successor, reward and ending of going each way from each cell of `rows`, with this heading."""
        width, letter = self.world.shape[1], self.letters(rows)
        here = np.arange(rows.start * width, rows.stop * width).reshape(1, -1, width)
        own_state, own_ending = self._state(here, heading), self.world.tileset.endings.take(letter)
        is_fixed, own_reward = own_ending > 0, np.zeros(1)  # there the episode is over
        if self.exits.any():
            leaving, own_state = self.exits.take(letter), own_state.copy()
            is_fixed, own_reward = is_fixed | leaving, np.nan_to_num(self.exit_reward).take(letter)
            self._land(leaving, letter, own_state, own_ending)
        for column, way in enumerate(ways):
            moved = self._move(rows, heading, way, here, letter)
            for array, outcome, fixed in zip(out, moved, (own_state, own_reward, own_ending), strict=True):
                np.putmask(outcome, is_fixed, fixed)
                array[..., column] = outcome

    def letters(self, rows: range) -> Array:
        return self.looks.reshape(-1, *self.world.shape)[:, rows.start : rows.stop]

    def _move(self, rows: range, heading: int, way: Way, here: Array, letter: Array) -> tuple[Array, Array, Array]:
        cell, bumped = self._travel(rows, way.step, here, letter)
        entered = self._letter_at(cell)
        step = self._step_reward(cell, entered)
        reward = self.entry_reward.take(entered)
        np.copyto(reward, step * self.world.movement.diagonal_cost if all(way.step) else step, where=np.isnan(reward))
        np.putmask(reward, bumped, step if self.world.movement.bump_reward is None else self.world.movement.bump_reward)
        successor, ending = self._state(cell, heading + way.turn), self.world.tileset.endings.take(entered)
        if self.items.any():
            self._collect(self.items.take(entered) & ~bumped, cell, successor)
        if self.teleports.any():
            self._land(self.teleports.take(entered) & ~bumped, entered, successor, ending)
        return successor, reward, ending

    def _travel(self, rows: range, step: Position, here: Array, letter: Array) -> tuple[Array, Array]:
        """The cell where the step and the wind take the agent, and whether it bumped and stayed."""
        height, width = self.world.shape
        row, col = np.arange(rows.start, rows.stop)[None, :, None], np.arange(width)
        free_row, free_col = row + step[0], col + step[1]
        to_row, to_col = free_row.clip(0, height - 1), free_col.clip(0, width - 1)
        target = to_row * width + to_col
        off_edge = (to_row != free_row) | (to_col != free_col)

        refuses = partial(self._refuses, here, letter)
        refused = refuses(target, step) if any(step) else np.zeros(letter.shape, bool)  # even in a locked door
        if all(step) and not self.world.movement.corner_cutting:
            for beside in (row * width + to_col, to_row * width + col):
                refused |= refuses(beside)
                if self.world.radius:  # which may be too small to wall any cell off
                    refused |= self.hazards.take(self._letter_at(beside))
        if self.world.wind is None:
            bumped = refused | off_edge
            return np.where(bumped, here, target), bumped

        # As in Sutton & Barto, move and wind add up before each axis is clipped to the grid.
        free_row, to_col = np.where(refused, row, free_row), np.where(refused, col, to_col)
        for push in range(abs(self.world.wind).max()):
            for down, blowing in ((-1, self.world.wind > push), (1, self.world.wind < -push)):
                cell = (free_row + down).clip(0, height - 1) * width + to_col
                free_row = free_row + down * (blowing & ~refuses(cell, (down, 0)))
        target = free_row.clip(0, height - 1) * width + to_col
        return target, (refused | off_edge) & (target == here)

    def _refuses(self, here: Array, from_letter: Array, target: Array, step: Position = (0, 0)) -> Array:
        letter = self._letter_at(target)
        refused = self.blocked.take(letter)
        if self.sealed.any():
            refused |= self.sealed.take(letter) & (letter != from_letter)
        if self.world.water is not None:
            refused |= self.world.water.take(target) != self.world.water.take(here)
        against = self.one_way @ step < 0
        if against.any():
            refused |= against.take(letter) | against.take(from_letter)
        return refused

    def _letter_at(self, cell: Array) -> Array:
        if len(self.looks) == 1:
            return self.looks.take(cell)
        return self.looks.take(cell + np.arange(0, self.looks.size, self.space.n_cells)[:, None, None])

    def _state(self, cell: Array, heading: int) -> Array:
        if self.space.n_layers == 1:
            return cell
        layers = self.scenes * self.space.n_headings + heading % self.space.n_headings
        return cell + (layers * self.space.n_cells)[:, None, None]

    def _step_reward(self, cell: Array, letter: Array) -> Array | float:
        usual: Any = self.world.movement.step_reward
        costs = self.world.costs
        if costs is not None:
            usual = -costs.take(cell if len(costs) == 1 else cell + (self.layouts * self.space.n_cells)[:, None, None])
        if np.isnan(self.step_reward).all():
            return usual
        own = self.step_reward.take(letter)
        return np.where(np.isnan(own), usual, own)

    def _collect(self, found: Array, cell: Array, successor: Array) -> None:
        """An item's bit adds so many to the number of the scene."""
        space, at = self.space, found.nonzero()
        bit = (space.item_cells[self.layouts[at[0]]] == cell[at][:, None]).argmax(axis=1)
        successor[at] += (1 << bit) * space.n_headings * space.n_cells

    def _land(self, sent: Array, by_letter: Array, successor: Array, ending: Array) -> None:
        space, tileset, at = self.space, self.world.tileset, sent.nonzero()
        first_layout = self.layouts[0]
        landings = np.full((self.layouts[-1] + 1 - first_layout, N_CODES), _EXIT)
        for table, board in zip(landings, space.boards[first_layout:], strict=False):
            for letter, landing in board.landings.items():
                code = tileset.codes[letter]
                table[[code, tileset.emptied[code], tileset.opened[code]]] = landing
        landing, layer = landings[self.layouts[at[0]] - first_layout, by_letter[at]], successor[at] // space.n_cells
        is_exit, is_restart = landing == _EXIT, landing == RESTART
        successor[at] = np.select(
            [is_exit, is_restart], [space.exit, -1 - layer // space.n_headings], layer * space.n_cells + landing
        )
        on_landing = tileset.endings[self.looks[at[0], landing.clip(min=0)]]
        ending[at] = np.select([is_exit, is_restart], [ENDS + tileset.goals[by_letter[at]], 0], on_landing)
