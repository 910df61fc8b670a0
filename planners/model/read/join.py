"""Joins the dynamics of consecutive ranges of states."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...kernels.rows import Rows
from ...runtime.arrays import Array, Index
from ..dynamics import Dynamics, check_size
from ..endings import Endings
from ..rewards import RewardError


def join(parts: Iterable[Dynamics], count: int) -> Dynamics:
    """The dynamics of `count` parts together. It holds only one of the parts at a time."""
    columns: dict[str, _Column] = defaultdict(lambda: _Column(count))
    columns["first_row"].extend(np.zeros(1, Index))
    columns["first_entry"].extend(np.zeros(1, Index))
    error = RewardError()
    for part in parts:
        rows = part.rows
        n_rows = columns["reward"].size
        n_entries = columns["successor"].size
        check_size(n_rows + len(rows.reward), n_entries + len(rows.successor))
        columns["first_row"].extend(rows.first_row[1:] + Index(n_rows))
        columns["first_entry"].extend(rows.first_entry[1:] + Index(n_entries))
        for name in ("successor", "probability", "reward", "ends"):
            columns[name].extend(getattr(rows, name))
        endings = part.endings._replace(row=part.endings.row + Index(n_rows))
        for name, array in endings._asdict().items():
            columns[f"ending {name}"].extend(array)
        columns["ended"].extend(part.ended)
        columns["action"].extend(part.action)
        error = RewardError(*map(max, error, part.reward_error, strict=True))

    whole: dict[str, Any] = {name: column.array for name, column in columns.items()}
    return Dynamics(
        rows=Rows(**{name: whole[name] for name in Rows._fields if name in whole}),
        endings=Endings(**{name: whole[f"ending {name}"] for name in Endings._fields}),
        ended=whole["ended"],
        action=whole["action"],
        n_actions=part.n_actions,
        reward_error=error,
    )


class _Column:
    """An array that grows. It guesses its final size from the first piece, since room is free until it is written."""

    def __init__(self, n_pieces: int) -> None:
        self.size = 0
        self._n_pieces = n_pieces
        self._room: Array | None = None

    @property
    def array(self) -> Array:
        assert self._room is not None
        return self._room[: self.size]

    def extend(self, piece: Array) -> None:
        stop = self.size + len(piece)
        if self._room is None or stop > len(self._room):
            room = np.empty(2 * self.size + len(piece) * self._n_pieces * 5 // 4, piece.dtype)
            if self._room is not None:
                room[: self.size] = self.array
            self._room = room
        self._room[self.size : stop] = piece
        self.size = stop
