import math
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse.linalg

import planners
from gridworld_env import scatter
from planners.kernels import bellman
from planners.runtime import threads
from tests.conftest import ROOT
from tests.worlds import make

TOYS = """
    import sys, gymnasium as gym, gridworld_env, planners
    {before}
    for preset in ("obstacle-3x4", "aima-4x3", "frozen-lake-4x4"):
        for solver in (planners.solve, planners.policy_iteration):
            solution = solver(gym.make("GridWorld-v0", preset=preset))
            print(solution.values.tolist(), solution.policy.tolist())
    print("numba" in sys.modules)
"""


@pytest.mark.slow
def test_toy_models_give_the_same_bits_without_loading_numba(python):
    interpreted = python(TOYS.format(before="pass"))
    assert (
        interpreted.replace("False", "True")
        == python(TOYS.format(before="import planners; planners.runtime.jit.stop_interpreting()"))
        != interpreted
    )


def test_threads():
    mdp = planners.MDP.from_env(make(layout=scatter((220, 220), seed=0), slip=0.2))
    gammas = [0.9, 0.99, 0.999, 1] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda gamma: planners.solve(mdp, gamma), gammas))
    for gamma, solution in zip(gammas, together, strict=True):
        assert (solution.values == planners.solve(mdp, gamma).values).all()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_after_the_parent_has_solved(python):
    same = python("""
        import multiprocessing, gymnasium as gym, gridworld_env, planners
        env = gym.make("GridWorld-v0", shape=(250, 250), slip=0.2)
        parent = planners.solve(env)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print((pool.apply(planners.solve, [env]).values == parent.values).all())
    """)
    assert same == "True\n"


@pytest.mark.slow
def test_ctrl_c_stops_a_solve_that_would_take_days(python):
    stopped = python("""
        import signal, threading, gymnasium as gym, gridworld_env, planners
        signal.signal(signal.SIGINT, signal.default_int_handler)
        mdp = planners.MDP.from_env(gym.make("GridWorld-v0", layout=["." * 200] * 200))
        planners.value_iteration(mdp, 0.5, sweep="synchronous")
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            planners.value_iteration(mdp, 1 - 1e-8, sweep="synchronous")
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert stopped == "stopped\n"


@pytest.mark.slow
def test_an_install_with_nowhere_to_write(python, tmp_path):
    for package in ("planners", "gridworld_env"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    for source in tmp_path.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()  # a file in the folder's place stops even root
    nowhere = str(tmp_path / "planners/__pycache__/home")
    code = """
        import numba, gymnasium as gym, gridworld_env, planners
        env = gym.make("GridWorld-v0", layout=gridworld_env.maze((1, 3)))
        print(planners.solve(env, 1).values[0], planners.__file__)
    """
    printed = python(code, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR=nowhere, PYTHONPATH=str(tmp_path))
    assert printed.startswith(f"99.0 {tmp_path}")


@pytest.mark.slow
def test_a_slow_clock_changes_no_bit(python):
    code = """
        import itertools, time
        {before}
        import gymnasium as gym, gridworld_env, planners
        for slip in range(1, 30):
            env = gym.make("GridWorld-v0", slip=slip / 100)
            print(planners.soft_value_iteration(env).values.tolist(), planners.solve(env).values.tolist())
    """
    assert python(code.format(before="time.perf_counter = itertools.count().__next__")) == python(
        code.format(before="")
    )


@pytest.mark.slow
def test_one_thread_means_one_for_blas_too(python):
    busy = python(
        """
        import numpy as np, planners, scipy.sparse.linalg, threadpoolctl
        from tests.families import chain
        factorise, limits = scipy.sparse.linalg.splu, set()

        def splu(*arguments, **options):
            limits.update(pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
            return factorise(*arguments, **options)

        scipy.sparse.linalg.splu = splu
        planners.evaluate_policy(chain(np.random.default_rng(0), 2000), [0] * 2000, 0.9999, method="exact")
        print(limits, planners.runtime.threads.thread_limit())
        """,
        NUMBA_NUM_THREADS="1",
    )
    assert busy == "{1} 1\n"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, math.inf),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
        ({}, math.inf),
    ],
)
def test_a_containers_cpu_quota(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert threads._cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(
    ("module", "name", "features"),
    [(np.linalg, "pinv", np.eye(16)), (scipy.sparse.linalg, "splu", scipy.sparse.eye(16))],
)
def test_the_main_thread_stays_free_for_ctrl_c_while_features_are_factorised(monkeypatch, module, name, features):
    factorise, callers = getattr(module, name), []
    monkeypatch.setattr(module, name, lambda X: callers.append(threading.current_thread()) or factorise(X))
    planners.fitted_value_iteration(make(), features, 0.5)
    assert len(callers) == 1
    assert callers[0] is not threading.main_thread()


@pytest.mark.parametrize("seed", range(20))
def test_the_backup_in_numpy_gives_the_kernels_bits(seed):
    rng = np.random.default_rng(seed)
    T = rng.random((30, 3, 30)) * (rng.random((30, 3, 30)) < rng.random((30, 3, 1)) ** 2) + np.eye(30)[0]
    T[0] = np.eye(30)[0]
    R = np.where(
        rng.random((30, 3)) < [0, 0.3, 0.3], -np.inf, rng.integers(2, size=(30, 3)) * (np.arange(30) > 0)[:, None]
    )
    rows = planners.MDP.from_arrays(T / T.sum(axis=2, keepdims=True), R).dynamics.rows
    values = np.where(rng.random(30) < 0.05 * (seed % 2), -np.inf, rng.normal(size=30) * (seed % 5))
    assert bellman.q_by_numpy(rows, 0.9, values).tolist() == bellman.row_values(rows, 0.9, values).tolist()
    with np.errstate(invalid="ignore"):
        np.testing.assert_equal(
            bellman._backup_by_numpy(rows, 0.9, values), bellman.bellman_operator(rows, 0.9, values)
        )


@pytest.mark.slow
def test_a_first_run_of_a_lesson_compiles_nothing(python, tmp_path):
    program = """
        import sys, gymnasium as gym, planners
        from gridworld_env.cli import main
        main(["solve", "--preset", "four-rooms"])
        env = gym.make(max(name for name in gym.registry if name.startswith("Taxi")))
        planners.rollout(env, planners.solve(env))
        print("numba" in sys.modules)
    """
    assert python(program, NUMBA_CACHE_DIR=str(tmp_path / "empty")).endswith("False\n")


@pytest.mark.slow
def test_a_terminal_is_told_once_that_it_compiles(python, tmp_path):
    program = """
        import sys, numpy as np, planners
        sys.stderr = sys.stdout
        sys.stdout.isatty = lambda: True
        planners.runtime.jit.stop_interpreting()
        planners.MDP.from_arrays(np.ones((1, 1, 1)), [1])
    """
    said = [python(program, NUMBA_CACHE_DIR=str(tmp_path / "cache")).count("compiling") for _ in range(2)]
    assert said == [1, 0]
