"""Solves one large model in a process of its own, and prints the time and peak memory as JSON."""

import json
import re
import sys
import time
from pathlib import Path


def peak_memory() -> int:
    """From Linux's own count, since getrusage's carries over from the parent process."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(kind: str, size: int, gamma: float, seed: int, how: str) -> None:
    bare = peak_memory()  # before the imports below, so that they count
    import gymnasium as gym
    from workloads import field, random_model

    import planners

    comm = planners.distributed.world() if how == "ranks" else None

    def load(size: int):
        if kind == "field":
            return field(size, seed)
        pieces = range(2) if comm is None else [comm.rank]  # the same model, whole or in two halves
        return random_model(size, gamma, seed, pieces=pieces, n_pieces=2)[:2]

    def solve(data):
        if kind == "field":
            data = gym.make("GridWorld-v0", layout=data, slip=0.2)
        if comm is not None:
            return planners.distributed.solve(data, gamma)
        return planners.solve(data if kind == "field" else planners.MDP.from_arrays(*data), gamma)

    solve(load(100 if kind == "field" else 20_000))  # compiles
    data, seconds, peaks = load(size), [], []
    for _ in range(7 if kind == "random" else 3 if size < 4000 else 1):
        if comm is not None:
            comm.Barrier()
        began = time.perf_counter()
        solution = solve(data)
        seconds.append(time.perf_counter() - began)
        peaks.append(peak_memory())
        report = {
            "first_value": solution.values[0],
            "error_bound": solution.error_bound,
            "iterations": solution.iterations,
        }
        report["bytes_sent"] = getattr(solution, "bytes_per_exchange", 0)
        del solution
    report |= {"seconds": min(seconds), "peak": peaks[0], "above_bare": peaks[0] - bare}
    reports = [report] if comm is None else comm.gather(report)
    if reports:
        print(
            json.dumps(
                {name: max(each[name] for each in reports) for name in report} | {"first_value": report["first_value"]}
            )
        )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
