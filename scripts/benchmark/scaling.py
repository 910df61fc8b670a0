"""How time and memory grow, on one process and across MPI ranks."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from timing import check_close, duration, header, in_fresh_process, row, times


def one_run(kind: str, size: int, gamma: float, seed: int, ranks: int = 0, **variables: str) -> dict:
    launcher = [str(Path(sys.executable).with_name("mpiexec")), "-n", str(ranks)] if ranks else []
    script = [sys.executable, str(Path(__file__).with_name("one_run.py"))]
    arguments = map(str, (kind, size, gamma, seed, "ranks" if ranks else "alone"))
    report = in_fresh_process([*launcher, *script, *arguments], env=os.environ | variables)
    check_close("the error bound", report["error_bound"], 0, 1e-6)
    return report


def scale(options: Namespace) -> None:
    header("field, slip 0.2", "gamma", "from `gym.make` to the solution", "peak memory", "bytes a cell")
    for side, gamma in [(100, 0.99), (100, 0.9999), (512, 0.9999), (1620, 0.9999), (4096, 0.9999)]:
        run = one_run("field", side, gamma, options.seed)
        per_cell = f"{run['peak'] / side**2:.0f}" if side > 100 else ""
        row(f"{side} x {side}", gamma, duration(run["seconds"]), f"{run['peak'] / 1e6:,.0f} MB", per_cell)

    header("seed", "512 x 512", "1620 x 1620", "growth, for 10 times the cells")
    for seed in range(options.seed, options.seed + 10):
        small, large = (one_run("field", side, 0.9999, seed)["seconds"] for side in (512, 1620))
        row(seed, duration(small), duration(large), times(large / small))


def ranks(options: Namespace) -> None:
    header("model", "run on", "time", "peak memory a process", "iterations", "sent by a rank in each exchange")
    for kind, size, gamma, count, name in [
        ("field", 2048, 0.999, 4, "field 2048 x 2048, slip 0.2"),
        ("random", 1_000_000, 0.99, 2, "random, a million states"),
    ]:
        alone = one_run(kind, size, gamma, options.seed, NUMBA_NUM_THREADS="1")
        shared = one_run(kind, size, gamma, options.seed, count, NUMBA_NUM_THREADS="1")
        check_close("the ranks' answer", shared["first_value"], alone["first_value"], 2e-6)
        row(
            name,
            "one thread",
            duration(alone["seconds"]),
            f"{alone['above_bare'] / 1e6:,.0f} MB",
            alone["iterations"],
            "",
        )
        row(
            "",
            f"{count} ranks",
            f"{duration(shared['seconds'])} ({alone['seconds'] / shared['seconds']:.2f}x as fast)",
            f"{shared['above_bare'] / 1e6:,.0f} MB ({shared['above_bare'] / alone['above_bare']:.0%})",
            shared["iterations"],
            f"{shared['bytes_sent']:,} bytes",
        )
