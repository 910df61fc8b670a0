"""What every learner does around its episodes: it reads the user's settings, and stops to be graded."""

import math
import time
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..model.limits import long_limit, short_limit, time_limit
from ..model.mdp import MDP, Model, as_mdp, own_or_uniform_starts
from ..model.starts import Starts
from ..runtime import checks
from ..runtime.arrays import Array
from ..runtime.progress import Progress, progress_bar
from .episodes import Episodes, Lessons, Place, Simulator

_UPDATES_AT_ONCE = 2_000_000  # a few hundredths of a second, so that Ctrl-C is prompt
_NEVER = 2**62  # steps
type MaxSteps = int | Literal["auto"] | None
type Checkpoints = int | Sequence[int]


class Course:
    """One call of a learner."""

    def __init__(
        self,
        model: Model,
        episodes: int,
        alpha: ArrayLike,
        epsilon: ArrayLike,
        seed: int | None,
        max_steps: MaxSteps,
        checkpoints: Checkpoints,
        progress: Progress,
    ) -> None:
        self.mdp = as_mdp(model)
        self._episodes = checks.count("episodes", episodes, least=1)
        self.starts = own_or_uniform_starts(self.mdp)
        self.max_steps = _step_limit(model, self.mdp, self.starts, max_steps)
        self.lessons = Lessons(
            alpha=_schedule("alpha", alpha, self._episodes),
            epsilon=_schedule("epsilon", epsilon, self._episodes),
            returns=np.zeros(self._episodes),
            steps=np.zeros(self._episodes, np.int64),
            truncated=np.zeros(self._episodes, bool),
        )
        self.checkpoints = _marks(checkpoints, self._episodes)
        self.seconds = 0.0
        self._rng = np.random.default_rng(None if seed is None else checks.count("seed", seed))
        self._progress = progress

    def run(
        self, episodes: Episodes, Q: Array, memory: Any, gamma: float, grade: Callable[[], float], replays: int = 0
    ) -> Array:
        """Plays all episodes, with so many `replays` in each step. Returns the grade at each checkpoint."""
        world = Simulator.of(self.mdp.dynamics, self.starts.distribution(self.mdp.n_states))
        steps_at_once = max(_UPDATES_AT_ONCE // (1 + replays), 1)
        place = Place()
        grades: list[float] = []
        with progress_bar(self._progress, self._episodes, "learning") as report:
            for stop in [*self.checkpoints.tolist(), self._episodes]:
                while place.episode < stop:
                    began = time.perf_counter()
                    place = episodes(
                        world, Q, memory, self.lessons, place, stop, gamma, self.max_steps, steps_at_once, self._rng
                    )
                    self.seconds += time.perf_counter() - began
                    report(place.episode, "")
                if len(grades) < len(self.checkpoints):
                    grades.append(grade())
        return np.array(grades)


def _step_limit(model: Model, mdp: MDP, starts: Starts, max_steps: MaxSteps) -> int:
    if max_steps == "auto":
        limit = time_limit(model)
    else:
        limit = math.inf if max_steps is None else checks.count("max_steps", max_steps, least=1)
    if limit is not None and limit < math.inf:
        return int(min(limit, _NEVER))
    trap = _trap(mdp, starts)
    if limit is None:
        return long_limit(mdp.n_states) if trap is None else short_limit(mdp.n_states)
    if trap is not None:
        raise ValueError(
            f"max_steps is None, but no episode that gets to {mdp.labels.states.name(trap)} can end; pass a number"
        )
    return _NEVER


def _trap(mdp: MDP, starts: Starts) -> int | None:
    """A state that episodes can get to, and from which no actions lead to an ending."""
    can_start = starts.distribution(mdp.n_states) > 0
    traps = np.flatnonzero(mdp.dynamics.reachable(can_start) & ~mdp.dynamics.can_end())
    return int(traps[0]) if len(traps) else None


def _schedule(name: str, given: Any, episodes: int) -> Array:
    """A setting for each episode, from 0 to 1."""
    numbers = np.asarray(given)
    if numbers.shape not in ((), (episodes,)) or numbers.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be a number, or one for each of the {episodes:,} episodes, not {given!r:.80}")
    numbers = np.full(episodes, numbers, np.float64)
    is_valid = (numbers >= 0) & (numbers <= 1)
    if not is_valid.all():
        episode = is_valid.argmin()
        raise ValueError(f"{name} must be from 0 to 1, but in episode {episode} it is {numbers[episode]}")
    return numbers


def _marks(checkpoints: Any, episodes: int) -> Array:
    """The numbers of episodes after which the policy is graded, in rising order."""
    if isinstance(checkpoints, Integral):
        n_marks = min(checks.count("checkpoints", checkpoints), episodes)
        spread = np.linspace(0, episodes, n_marks + 1)
        return np.unique(spread[1:].round().astype(np.int64))
    if not np.iterable(checkpoints):
        raise ValueError(f"checkpoints must be a count or a list of episode numbers, not {checkpoints!r}")
    marks = np.unique([checks.count("a checkpoint", mark) for mark in checkpoints]).astype(np.int64)
    if len(marks) and marks[-1] > episodes:
        raise ValueError(f"a checkpoint is at episode {marks[-1]:,}, but there are only {episodes:,}")
    return marks
