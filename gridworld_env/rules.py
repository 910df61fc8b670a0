"""The rules of movement and reward, written once, for many cells at a time."""

from functools import partial

import numpy as np

from .arrays import Array, Position
from .moves import OFFSETS
from .tiles import N_CODES
from .world import RESTART, World


class Rules:
    def __init__(self, world: World) -> None:
        self.world, self.cells = world, world.cells.reshape(-1)
        self.blocked = world.per_letter(lambda tile: tile.blocked)
        self.absorbing = world.per_letter(lambda tile: tile.blocked or tile.terminal)
        self.sealed = world.per_letter(lambda tile: tile.sealed)
        self.one_way = np.stack(
            [world.per_letter(lambda tile: OFFSETS[tile.one_way or "STAY"][axis], int) for axis in (0, 1)],  # noqa: B023
            axis=1,
        )
        self.entry_reward = world.per_letter(lambda tile: tile.reward, float)
        self.exit_reward = world.per_letter(lambda tile: tile.exit_reward, float)
        self.step_reward = world.per_letter(lambda tile: tile.step_reward, float)
        self.exits = ~np.isnan(self.exit_reward)
        self.teleports = world.per_letter(lambda tile: tile.teleport is not None and tile.exit_reward is None)
        self.landing = np.full(N_CODES, self.cells.size)  # an exit with no teleport leads to the extra, last state
        for letter, state in world.landings.items():
            self.landing[world.codes[letter]] = state

    def outcome(self, rows: range, heading: Position) -> tuple[Array, Array, Array]:
        """The successor, reward and terminated flag of going one way from each cell of `rows`."""
        width = self.world.shape[1]
        here = np.arange(rows.start * width, rows.stop * width).reshape(-1, width)
        letter = self.world.cells[rows.start : rows.stop]
        successor, bumped = self._travel(rows, heading, here, letter)
        entered = self.cells.take(successor)

        step = self._step_reward(successor, entered)
        reward = self.entry_reward.take(entered)
        np.copyto(reward, step * self.world.diagonal_cost if all(heading) else step, where=np.isnan(reward))
        np.putmask(reward, bumped, step if self.world.bump_reward is None else self.world.bump_reward)
        terminated = self.absorbing.take(entered)

        if self.teleports.any():
            self._land(self.teleports.take(entered) & ~bumped, entered, successor, terminated)
        if self.exits.any():
            leaving = self.exits.take(letter)
            reward[leaving] = self.exit_reward[letter[leaving]]
            self._land(leaving, letter, successor, terminated)
        over = self.absorbing.take(letter)
        np.putmask(successor, over, here)
        np.putmask(reward, over, 0.0)
        return successor, reward, terminated | over

    def _travel(self, rows: range, heading: Position, here: Array, letter: Array) -> tuple[Array, Array]:
        """Where the move and the wind take the agent, and whether it bumped and stayed."""
        height, width = self.world.shape
        row, col = np.arange(rows.start, rows.stop)[:, None], np.arange(width)
        free_row, free_col = row + heading[0], col + heading[1]
        to_row, to_col = free_row.clip(0, height - 1), free_col.clip(0, width - 1)
        target = to_row * width + to_col
        off_edge = (to_row != free_row) | (to_col != free_col)

        refuses = partial(self._refuses, here, letter)
        refused = refuses(target, heading)
        if all(heading) and not self.world.corner_cutting:
            refused |= refuses(row * width + to_col) | refuses(to_row * width + col)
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

    def _refuses(self, here: Array, from_letter: Array, target: Array, heading: Position = (0, 0)) -> Array:
        letter = self.cells.take(target)
        refused = self.blocked.take(letter)
        if self.sealed.any():
            refused |= self.sealed.take(letter) & (letter != from_letter)
        if self.world.water is not None:
            refused |= self.world.water.take(target) != self.world.water.take(here)
        against = self.one_way @ heading < 0
        if against.any():
            refused |= against.take(letter) | against.take(from_letter)
        return refused

    def _step_reward(self, cell: Array, letter: Array) -> Array | float:
        usual = self.world.step_reward if self.world.costs is None else -self.world.costs.take(cell)
        if np.isnan(self.step_reward).all():
            return usual
        own = self.step_reward.take(letter)
        return np.where(np.isnan(own), usual, own)

    def _land(self, sent: Array, by_letter: Array, successor: Array, terminated: Array) -> None:
        landing = self.landing[by_letter[sent]]
        successor[sent] = landing
        on_ending = self.absorbing[self.cells.take(landing, mode="clip")]
        terminated[sent] = (landing == self.cells.size) | (on_ending & (landing != RESTART))
