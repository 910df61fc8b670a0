"""Clocks and tables."""

import json
import multiprocessing
import subprocess
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Timed(NamedTuple):
    seconds: float
    result: Any
    """None if the run was stopped."""


def best_time(work: Callable[[], Any], budget: float = 3.0, most: int = 40) -> Timed:
    """The fastest of as many runs as fit in `budget` seconds."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return Timed(min(times), result)


def best_time_within(limit: float, prepare: Callable[[], Callable[[], Any]]) -> Timed:
    """Times the function that `prepare` returns, in a process that is stopped if one run passes `limit`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        work = prepare()
        sender.send("ready")
        sender.send(first := best_time(work, most=1))
        sender.send(
            min(first, best_time(work, most=2), key=lambda timed: timed.seconds) if first.seconds < 3 else first
        )

    process = context.Process(target=child)
    process.start()
    sender.close()
    receiver.recv()
    timed = Timed(limit, None)
    if receiver.poll(limit):
        receiver.recv()
        timed = receiver.recv()
    process.kill()
    process.join()
    return timed


def in_fresh_process(command: Sequence[str], **options: Any) -> Any:
    """The JSON that a command prints."""
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout)


def peak_bytes(work: Callable[[], Any]) -> int:
    """The most that numpy and Python hold at once for the work, room that is never written included."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def check_close(name: str, values: Any, expected: Any, tolerance: float) -> None:
    if not np.allclose(values, expected, rtol=0, atol=tolerance):
        finite = np.isfinite(expected)
        raise SystemExit(f"{name} is off by {abs(np.asarray(values)[finite] - np.asarray(expected)[finite]).max():.3g}")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 1 else f"{ratio:.2f}x"


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.log(list(ratios)).mean()))


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
