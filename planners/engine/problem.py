"""A Bellman equation that has one solution, which sweeps reach from any start."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..kernels.bellman import Backup, bellman_operator, chosen_sizes, if_repeated, row_values
from ..kernels.rows import Rows, StepRewards, rounding_of
from ..model.afterstates import Stages
from ..runtime.arrays import EPSILON, TINY, Array, magnitude
from . import tuning
from .ordering import Ordering
from .reachability import make_arrive
from .team import ALONE, Team

SOFT_ROUNDINGS = 4  # a soft maximum adds the rounding of this many temperatures


@dataclass(frozen=True, eq=False)
class Problem:
    rows: Rows
    gamma: float
    ended: Array  # (states,) worth 0
    width: int  # the most entries in a row
    ordering: Callable[[], Ordering]  # found on first use, since some rungs need none
    step_rewards: Callable[[], StepRewards]  # likewise
    team: Team = ALONE
    lost: Array | None = None  # (states,) worth -inf; None if no policy can go on forever, or gamma is below 1
    temperature: float | None = None  # of a soft maximum over actions
    stages: Stages | None = None  # the same rows in a form that is quicker to back up
    two_stages: Stages | None = None  # views of the rows, if each action leads to one afterstate for certain
    mixed: int = 0  # the most rows that one row or backup is a mixture of, each of which adds a rounding

    @property
    def is_over(self) -> Array:
        """(states,): whether there is nothing to solve for, since the state is ended or lost."""
        return self.ended if self.lost is None else self.ended | self.lost

    def with_rows(self, rows: Rows) -> Problem:
        """For other rows over the same states."""
        return replace(self, rows=rows, stages=None, two_stages=None)

    def paying(self, reward: Array) -> Problem:
        """A side problem with the same moves. It keeps the order of the states, which affects only its speed."""

        def ordering() -> Ordering:
            return self.ordering()._replace(is_borrowed=True)

        return replace(self, rows=self.rows.paying(reward), stages=None, two_stages=None, ordering=ordering)

    def backup(self, values: Array) -> Backup:
        """The Bellman operator, with the extremes of its changes over the whole team."""
        if self.stages is None:
            backup = bellman_operator(self.rows, self.gamma, values, self.temperature)
        else:
            backup = self.stages.backup(self.gamma, values, self.temperature)
        self.team.exchange(backup.values)
        lowest, highest = self.team.extremes(backup.lowest, backup.highest)
        return Backup(backup.values, backup.choice, lowest, highest)

    # Rounding

    @property
    def rounding(self) -> float:
        """Bounds the float64 error of a backup, as a share of the numbers that it adds up."""
        return rounding_of(self.width + self.mixed)

    def roundoff(self, values: Array) -> float:
        """Bounds the float64 error of a backup of these values, whose chances may not add up to exactly 1."""
        return self.roundoff_at(self.team.largest(magnitude(values)))

    def roundoff_at(self, size: float) -> float:
        """The same, for any values up to this size."""
        size += self._soft_size
        underflow = TINY / EPSILON if size > 0 else 0.0
        return self.rounding * (size + underflow)

    def own_roundoffs(self, values: Array, choice: Array) -> Array:
        """The same for each state alone, from just the numbers that the backup of its chosen row adds up."""
        sizes = chosen_sizes(self.rows, self.gamma, values, choice) + self._soft_size
        return np.minimum(self.rounding * sizes, self.roundoff(values))

    @property
    def _soft_size(self) -> float:
        return 0.0 if self.temperature is None else SOFT_ROUNDINGS * self.temperature

    # Values

    def start(self, values: Array | float | None = None) -> Array:
        """First values: those given, or a lower bound. At gamma 1 that bound is only a likely one."""
        if values is None:
            values = self._floor()
        start = np.full(self.rows.n_states + self.team.n_ghosts, values)
        start[: len(self.ended)][self.ended] = 0
        if self.lost is not None:
            start[self.lost] = -np.inf
        self.team.exchange(start)
        return start

    def is_finite(self, values: Array) -> bool:
        """Whether only lost states are at -inf. A backup leaves -inf as it is, so no residual would show another."""
        if values.min(initial=0.0) > -np.inf:
            return True
        return self.lost is not None and bool(self.lost[values == -np.inf].all())

    def _floor(self) -> float:
        if self.gamma < 1:
            worths = if_repeated(self.rows, self.gamma, self.ended)[~self.ended]
            return self.team.smallest(worths.min(initial=np.inf))
        optimistic = self.ordering().optimistic
        if optimistic is None:
            return 0.0
        # The best path may be much cheaper than a real one, which can slip onto the dearest step at any point.
        step = self.step_rewards()
        size = magnitude(optimistic)
        n_steps = min(size / -step.most, len(optimistic)) if step.most < 0 else len(optimistic)
        pessimistic = self.rows.reward.min(initial=0.0) - size + min(step.least, 0) * n_steps
        return tuning.FLOOR_FACTOR * float(pessimistic)

    # Policies

    def chain(self, values: Array, choice: Array) -> Rows:
        """The one row a state of the policy `choice`, or with a temperature, of the soft policy for `values`."""
        if not self.rows.has_choices:
            return self.rows
        if self.temperature is None:
            return self.rows.following(choice)
        weight = self.soft_policy(values)
        is_taken = weight > 0
        surprise = -np.log(np.where(is_taken, weight, 1.0))
        earned = np.where(is_taken, self.rows.reward, 0.0) + self.temperature * surprise
        return self.rows.mixed(weight, np.add.reduceat(weight * earned, self.rows.first_row[:-1]))

    def soft_policy(self, values: Array) -> Array:
        """The chance of each row, in proportion to exp(q / temperature)."""
        assert self.temperature is not None
        return softmax(self.rows, row_values(self.rows, self.gamma, values), self.temperature)

    def proper(self, choice: Array) -> Array:
        """`choice`, pointed toward an ending wherever it would otherwise lose forever."""
        if self.lost is None:
            return choice
        return make_arrive(self.rows, self.safe_rows(), self.rows.ends, choice).choice

    def safe_rows(self) -> Array:
        """The mask of the rows that are not ruled out, and cannot lead to a lost state."""
        return row_values(self.rows, 1.0, self.start(0.0)) > -np.inf


def softmax(rows: Rows, q: Array, temperature: float) -> Array:
    """The chance of each row among its state's own."""
    firsts = rows.first_row[:-1]
    best = rows.per_row(np.maximum.reduceat(q, firsts))
    with np.errstate(over="ignore", under="ignore"):
        weight = np.exp((q - best) / temperature)
    return weight / rows.per_row(np.add.reduceat(weight, firsts))
