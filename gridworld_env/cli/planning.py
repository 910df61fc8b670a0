"""Solving the env, in this process or across MPI ranks."""

import time
from argparse import Namespace
from contextlib import suppress
from typing import Any, NamedTuple

import planners
from planners import distributed

from .envs import is_small_grid, make_env
from .options import METHODS
from .paths import check_paths

_MOST_BOOK_STATES = 1000
_MOST_BOOK_ITERATIONS = 30_000
_MOST_BOOK_BACKUPS = 2**24
_DISCOUNT_ON_RANKS = 1 - 1e-6  # ranks need one, and this sees across a map of a million steps


class Answer(NamedTuple):
    method: str
    solution: Any  # a Solution, or the gathered result of a distributed solve
    seconds: float


class Solved(NamedTuple):
    env: Any  # with its wrappers
    mdp: planners.MDP | None  # None if it was solved across ranks, since no rank may have room for it
    answers: list[Answer]


def solve_here(options: Namespace) -> Solved:
    check_paths(options)
    env = make_env(options)
    began = time.perf_counter()
    mdp = planners.MDP.from_env(env)
    seconds_reading = time.perf_counter() - began

    is_small = is_small_grid(env.unwrapped)
    is_a_lesson = is_small or mdp.n_states <= _MOST_BOOK_STATES
    answers = []
    for method in _methods(options.method, is_small):
        solution = _solve(mdp, method, options, is_a_lesson)
        assert solution.stats is not None
        answers.append(Answer(METHODS[method], solution, seconds_reading + solution.stats.seconds))
    return Solved(env, mdp, answers)


def solve_on_ranks(options: Namespace) -> Solved:
    if options.method not in (None, "auto") or options.html:
        raise ValueError("--distributed has one method and keeps no iterations, so it takes no --method or --html")
    made = []

    def make_own_env() -> Any:
        """The solver calls this on each rank."""
        check_paths(options)
        env = make_env(options)
        if "preset" not in options and env.gamma == 1:
            env.gamma = _DISCOUNT_ON_RANKS
        made.append(env)
        return env

    began = time.perf_counter()
    solution = distributed.solve(make_own_env, options.gamma, tol=options.tol, progress="auto").gather()
    return Solved(made[0], None, [Answer("distributed.solve", solution, time.perf_counter() - began)])


def is_spokesman(options: Namespace) -> bool:
    """Whether this process is the one that prints."""
    if not getattr(options, "distributed", False):
        return True
    try:
        return bool(distributed.world().rank == 0)
    except ImportError:
        return True


def _methods(asked: str | None, is_small: bool) -> list[str]:
    if asked == "both" or (asked is None and is_small):
        return ["vi", "pi"]
    return [asked or "auto"]


def _solve(mdp: planners.MDP, method: str, options: Namespace, is_a_lesson: bool) -> planners.Solution:
    """In a lesson the iterations are the textbook's, which a student counts, unless there are too many of those."""
    planner = getattr(planners, METHODS[method])
    if is_a_lesson and method in ("vi", "pi"):
        most = min(_MOST_BOOK_ITERATIONS, _MOST_BOOK_BACKUPS // mdp.n_states)
        with suppress(planners.ConvergenceError):
            return planner(mdp, options.gamma, tol=options.tol, progress="auto", history=True, max_iterations=most)
    return planner(mdp, options.gamma, tol=options.tol, progress="auto")
