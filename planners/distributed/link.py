"""Communication between ranks that cannot hang on a failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..runtime.arrays import Array

_MOST_NUMBERS = 3  # that one roll call can carry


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


class _Failure(NamedTuple):
    """An error in a form that is sure to survive pickling."""

    kind: type[Exception]
    message: str

    @classmethod
    def of(cls, error: BaseException) -> _Failure:
        message = repr(error) if isinstance(error, SystemExit) else str(error)
        if not message:
            message = type(error).__name__
        for kind in (ValueError, OSError, MemoryError, ImportError):
            if isinstance(error, kind):
                return cls(kind, message)
        return cls(RuntimeError, message)


class Link:
    """Every exchange begins with a roll call, which is where a rank that has failed tells the others."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self._shared: BaseException | None = None  # the failure that all ranks know of

    @contextmanager
    def sharing_failures(self) -> Iterator[None]:
        """If any rank raises within this block, all do."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if error is self._shared:
                raise
            self._roll_call(error)
        self._roll_call()

    def largest(self, *numbers: Any) -> list[float]:
        """Each number's maximum over the ranks."""
        return self._roll_call(numbers=numbers).max(axis=0).tolist()

    def total(self, *numbers: Any) -> list[float]:
        """Each number's sum over the ranks. All add in the same order, and so get the same bits."""
        return self._roll_call(numbers=numbers).sum(axis=0).tolist()

    def from_all(self, item: Any) -> list[Any]:
        """Each rank's item, in rank order."""
        self._roll_call()
        return self.comm.allgather(item)

    def swap(self, outgoing: Array, counts_out: Array, counts_in: Array) -> Array:
        """Sends each rank its run of `outgoing`, and returns what they sent here, in rank order."""
        incoming = np.empty(counts_in.sum(), outgoing.dtype)
        self._roll_call()
        self.comm.Alltoallv([outgoing, counts_out], [incoming, counts_in])
        return incoming

    def _roll_call(self, error: BaseException | None = None, numbers: tuple[Any, ...] = ()) -> Array:
        """Raises on every rank if any has an `error`, and otherwise gives every rank's `numbers`.

        All roll calls have the same size, since a rank that fails cannot know which one the others have come to.
        """
        own_numbers = slice(1, 1 + len(numbers))
        answer = np.zeros(1 + _MOST_NUMBERS)
        answer[0] = error is not None
        answer[own_numbers] = numbers
        answers = np.empty((self.comm.size, len(answer)))
        self.comm.Allgather(answer, answers)
        if answers[:, 0].any():
            self._raise_together(error)
        return answers[:, own_numbers]

    def _raise_together(self, error: BaseException | None) -> NoReturn:
        """Every rank raises the failure of the first that has one. A rank that is exiting goes on doing so."""
        failures = self.comm.allgather(None if error is None else _Failure.of(error))
        rank = next(rank for rank, failure in enumerate(failures) if failure is not None)
        first = failures[rank]
        is_unanimous = failures.count(first) == len(failures)
        self._shared = first.kind(first.message if is_unanimous else f"rank {rank}: {first.message}")
        if isinstance(error, SystemExit):
            raise error
        raise self._shared from error
