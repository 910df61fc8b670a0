"""The records that planners return. S counts states and A actions."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .model.labels import Labels
from .model.starts import Starts
from .runtime.arrays import Array, magnitude, read_only


class ConvergenceError(RuntimeError):
    """The tolerance was not met. `partial` holds the unfinished result, with the bound that it has.

    Examples:
        >>> import gymnasium as gym, planners
        >>> try:
        ...     planners.value_iteration(gym.make("FrozenLake-v1"), sweep="synchronous", max_iterations=3)
        ... except planners.ConvergenceError as error:
        ...     print(error.partial.iterations)
        3
    """

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


class ReadOnly:
    """A record whose arrays cannot be written either, so that what is derived from them stays true."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False)
class History(ReadOnly):
    """A run, iteration by iteration. Row 0 is the start.

    Examples:
        >>> import gymnasium as gym, gridworld_env, planners
        >>> history = planners.value_iteration(gym.make("GridWorld-v0", layout=["S.G"]), history=True).history
        >>> history.values.tolist()
        [[0.0, 0.0, 0.0], [-1.0, 100.0, 0.0], [98.0, 100.0, 0.0], [98.0, 100.0, 0.0]]
    """

    values: Array
    """(iterations + 1, S): the values after k iterations."""
    policies: Array
    """(iterations + 1, S): the policy that policy iteration evaluated, with -1 where it chooses at random. For the
    other algorithms, the greedy policy."""
    residuals: Array
    """(iterations,): the largest change in a value that each iteration made."""
    seconds: Array | None = None
    """(iterations + 1,): the time from the call to each row, without that of recording; None in old pickles."""


@dataclass(frozen=True)
class Stats:
    """What a planner's call took.

    Examples:
        >>> import gymnasium as gym, planners
        >>> planners.solve(gym.make("FrozenLake-v1")).stats.rungs
        ('dense',)
    """

    method: str
    """The function that was called."""
    seconds: float
    """From the call to the result, reading the model included."""
    backups: float
    """The rows backed up, over the model's rows: the work, in units of one `bellman_backup`."""
    rungs: tuple[str, ...]
    """The methods that worked on the values, in order."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ReadOnly):
    """What all results share: they are read by label, they bring their `gamma`, and they pickle without the model."""

    _mdp: Any = field(default=None, repr=False)  # an MDP, until the result is pickled

    @cached_property
    def states(self) -> Sequence[Any]:
        """The label of each state, in the order of the arrays."""
        return self._labels.states.labels

    @property
    def actions(self) -> Sequence[Any]:
        """The label of each action, likewise."""
        return self._labels.actions.labels

    @property
    def start_value(self) -> float:
        """The mean value over the model's start distribution. States that cannot start do not count."""
        return self._mean_at_start(self._values)

    def value(self, state: Any) -> float:
        """The value of one state.

        Args:
            state: Its label.

        Examples:
            >>> import planners
            >>> round(planners.solve(planners.problems.gambler()).value(25), 6)
            0.16
        """
        return self._values.item(self._labels.states.number(state))

    def action(self, state: Any) -> Any:
        """The label of the policy's action in one state, or of its likeliest. None if the state has no actions.

        Args:
            state: Its label.

        Examples:
            >>> import planners
            >>> planners.solve(planners.problems.gambler()).action(50)
            50
        """
        return self._action_among(self._likeliest_actions, state)

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns `state`, `value` and `action`, by label, ready for `pandas.DataFrame`.

        A plan gives those of its first step.

        Examples:
            >>> import planners
            >>> planners.solve(planners.problems.forest()).to_dict()["action"]
            ['wait', 'wait', 'wait']
        """
        labels = self.actions
        actions = [labels[number] for number in self._likeliest_actions.tolist()]
        for state in self._idle.tolist():
            actions[state] = None
        return {"state": list(self.states), "value": self._values.tolist(), "action": actions}

    @property
    def _values(self) -> Array:
        """(S,): what `value` and `start_value` read."""
        return vars(self)["values"]

    @property
    def _likeliest_actions(self) -> Array:
        """(S,): what `action` reads."""
        return vars(self)["policy"]

    def _action_among(self, actions: Array, state: Any) -> Any:
        number = self._labels.states.number(state)
        place = self._idle.searchsorted(number)
        is_idle = place < len(self._idle) and self._idle[place] == number
        return None if is_idle else self.actions[actions[number]]

    @cached_property
    def _labels(self) -> Labels:
        if self._mdp is not None:
            return self._mdp.labels
        kept = vars(self)  # by a pickle from before results had labels
        n_actions = kept["q"].shape[1] if "q" in kept else int(kept["policy"].max(initial=0)) + 1
        return Labels.numbered(kept["values"].shape[-1], n_actions)

    @cached_property
    def _idle(self) -> Array:
        """The states that have no action, in rising order."""
        return read_only(np.empty(0, np.int64) if self._mdp is None else self._mdp.dynamics.idle.view())

    @cached_property
    def _starts(self) -> tuple[Array, Array] | None:
        """The fields of `Starts`, as the plain tuple that stored results hold."""
        if self._mdp is None or self._mdp.initial_state_distrib is None:
            return None
        starts = self._mdp._starts()
        return starts.states, starts.chances

    def _mean_at_start(self, values: Array) -> float:
        if self._starts is None:
            raise ValueError("the model has no start distribution; make it with start=, or read one state's value")
        starts = Starts(*self._starts)
        return float(values[starts.states] @ starts.chances)

    def __getstate__(self) -> dict[str, Any]:
        """Pickles what was left for first use, in place of the far larger model that it comes from."""
        return {**vars(self), "_labels": self._labels, "_idle": self._idle, "_starts": self._starts, "_mdp": None}


class _ActionValues(NamedTuple):
    """q for just the available actions, which may be far fewer than S times A."""

    q: Array
    pairs: Array | None  # state * A + action for each; None if they are all there
    rounding: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Result):
    """The values of a policy, with a proven bound on their error.

    Examples:
        >>> import planners
        >>> evaluation = planners.evaluate_policy(planners.problems.gambler(0.5), lambda capital: 1)
        >>> round(evaluation.value(30), 5), round(evaluation.start_value, 5)
        (0.3, 0.5)
    """

    values: Array
    """(S,): the expected discounted total from each state."""
    error_bound: float
    """Proven: no value is further than this from the true one."""
    gamma: float
    """The discount that was used."""
    iterations: int
    """The sweeps or rounds that were run."""
    history: History | None = None
    """The values after every iteration, if `history=True` was passed."""
    stats: Stats | None = None
    """What the call took."""
    _later: Array | None = field(default=None, repr=False)  # the values a step on, if a horizon makes them differ
    _evaluated: Array | None = field(default=None, repr=False)  # the policy's likeliest action in each state

    @property
    def _likeliest_actions(self) -> Array:
        if self._evaluated is None:
            raise ValueError("this Evaluation was stored by a release that did not keep its policy")
        return self._evaluated

    @cached_property
    def q(self) -> Array:
        """(S, A): the value of taking each action first; -inf where it is unavailable."""
        return read_only(self._by_action(self._action_values.q, -np.inf))

    @cached_property
    def _action_values(self) -> _ActionValues:
        dynamics = self._mdp.dynamics
        values = np.array(self.values if self._later is None else self._later)  # read-only would compile anew
        pairs = None if dynamics.is_complete else dynamics.pairs()
        return _ActionValues(dynamics.stages.q(self.gamma, values), pairs, dynamics.rounding())

    def _by_action(self, by_row: Array, unavailable: Any) -> Array:
        pairs = self._action_values.pairs
        shape = len(self.states), len(self.actions)
        if pairs is None:
            return by_row.reshape(shape)
        table = np.full(shape, unavailable)
        table.reshape(-1)[pairs] = by_row
        return table

    def __getstate__(self) -> dict[str, Any]:
        if self._mdp is None and "_action_values" not in vars(self):  # an earlier release pickled q itself
            return super().__getstate__()
        state = {name: kept for name, kept in super().__getstate__().items() if name not in ("q", "optimal_actions")}
        return state | {"_action_values": self._action_values}

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self.values):,} states, gamma={self.gamma:.10g}, values from "
            f"{self.values.min():.6g} to {self.values.max():.6g}, error_bound={self.error_bound:.2g}, "
            f"iterations={self.iterations:,})"
        )

    def _repr_html_(self) -> str:
        return f"<code>{html.escape(repr(self))}</code>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Evaluation):
    """The optimal values and a policy that attains them, with all that an `Evaluation` has.

    Examples:
        >>> import gymnasium as gym, gridworld_env, planners
        >>> solution = planners.solve(gym.make("GridWorld-v0"))
        >>> solution.values.shape, solution.policy.shape, solution.q.shape
        ((16,), (16,), (16, 4))
    """

    policy: Array
    """(S,): the number of an action for each state."""

    @property
    def _likeliest_actions(self) -> Array:
        return self.policy

    @cached_property
    def optimal_actions(self) -> Array:
        """(S, A): whether `error_bound` leaves it possible that each action is optimal."""
        if self._mdp is None:
            q, _, rounding = self._action_values
            least = self._least_optimal_q(rounding)
            possible = self._by_action(np.ones(len(q), bool), False) & (self.q >= least[:, None])
        else:
            dynamics = self._mdp.dynamics
            possible = dynamics.at_least(self.gamma, np.array(self.values), self._least_optimal_q(dynamics.rounding()))
        possible[np.arange(len(possible)), self.policy] = True
        return read_only(possible)

    def _least_optimal_q(self, rounding: float) -> Array:
        """(S,): an optimal action's true q is the true value, and each of the two is known to within the bound."""
        return self.values - 2 * (self.error_bound + rounding * magnitude(self.values))
