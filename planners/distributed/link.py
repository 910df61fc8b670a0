"""Communication between ranks that cannot hang on a failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..runtime.arrays import Array


def world() -> Any:
    """MPI's communicator of all ranks. It raises `ImportError` where MPI is not installed.

    Examples:
        >>> import planners
        >>> planners.distributed.world().rank
        0
    """
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # mpi4py raises the latter when it finds no MPI library
        raise ImportError(
            'solving across ranks needs mpi4py and an MPI library: in the project\'s folder, pip install ".[mpi]" mpich'
        ) from error
    return MPI.COMM_WORLD


class Link:
    """Every exchange begins with a roll call, which is where a rank that has failed tells the others."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self._shared: BaseException | None = None

    @contextmanager
    def sharing_failures(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if error is self._shared:
                raise
            self._roll_call(error)
        self._roll_call()

    def largest(self, *numbers: Any) -> list[float]:
        """Each number's maximum over the ranks."""
        return self._from_each(numbers).max(axis=0).tolist()

    def total(self, *numbers: Any) -> list[float]:
        """Each number's sum over the ranks. All add in the same order, and so get the same bits."""
        return self._from_each(numbers).sum(axis=0).tolist()

    def from_all(self, item: Any) -> list[Any]:
        self._roll_call()
        return self.comm.allgather(item)

    def swap(self, outgoing: Array, counts_out: Array, counts_in: Array) -> Array:
        """Sends each rank its run of `outgoing`, and returns what they sent here, in rank order."""
        incoming = np.empty(counts_in.sum(), outgoing.dtype)
        self._roll_call()
        self.comm.Alltoallv([outgoing, counts_out], [incoming, counts_in])
        return incoming

    def _from_each(self, numbers: tuple[Any, ...]) -> Array:
        return self._roll_call(numbers=numbers)[:, 1 : 1 + len(numbers)]

    def _roll_call(self, error: BaseException | None = None, numbers: tuple[Any, ...] = ()) -> Array:
        """Every roll call has the same size, with room for a few numbers."""
        answer, answers = np.zeros(4), np.empty((self.comm.size, 4))
        answer[: 1 + len(numbers)] = error is not None, *numbers
        self.comm.Allgather(answer, answers)
        if answers[:, 0].any():
            kinds = (ValueError, OSError, MemoryError, ImportError)
            kind = next((kind for kind in kinds if isinstance(error, kind)), RuntimeError)
            text = repr(error) if isinstance(error, SystemExit) else str(error) or type(error).__name__
            reports = self.comm.allgather(None if error is None else (kind, text))
            rank, (kind, message) = next((rank, report) for rank, report in enumerate(reports) if report)
            self._shared = kind(message if reports.count(reports[rank]) == len(reports) else f"rank {rank}: {message}")
            if isinstance(error, SystemExit):
                raise error
            raise self._shared from error
        return answers
