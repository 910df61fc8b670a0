"""The one reader of policies. It goes by label wherever there are labels, and by position for a bare array."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .chances import ROW_SUM_TOLERANCE, zero_if_rounding
from .labelled import ABSENT, is_result, labels_of, look_up, places_in, state_places, why_missing, without_pandas
from .labels import Labels, Names, hashable

type Policy = Array | Sequence[Any] | Mapping[Any, Any] | Callable[[Any], Any] | Any
"""(S,) action numbers or (S, A) probabilities; or by label, a result, a dict, a pandas object or a function.

By label, a state's entry is an action's label, chances by label, or (A,) probabilities.
"""

type Decision = int | Array
"""An action's number, or (A,) probabilities."""

_UNDECIDED = -1


class Decisions(ABC):
    """A policy, in the numbers of one model or env."""

    n_steps: int | None = None
    """How many steps it covers, if it changes with the step."""

    @abstractmethod
    def decide(self, state: Any, step: int) -> Decision:
        """What to do at this step, in the state with this label."""

    @abstractmethod
    def table(self, step: int = 0) -> Array:
        """A fresh array of (S,) actions or (S, A) probabilities."""


def read_policy(
    policy: Policy, states: Names | None, actions: Names, ended: Array | None = None, *, has_steps: bool = True
) -> Decisions:
    """Any form of policy, as `Decisions` over these states and actions.

    `states` is None for an env that does not list its own. A policy need not decide in those that are `ended`.
    `has_steps` says whether the caller could use a policy that changes with the step.
    """
    decision_of = None if is_result(policy) else look_up(policy, "the policy")
    if decision_of is not None:
        return _ByLabel(decision_of, states, actions, ended)
    if states is None:
        raise ValueError("an array needs numbered states, and this env has neither nS nor Discrete observations")
    if ended is None:
        ended = np.zeros(len(states), bool)
    if is_result(policy):
        return _from_result(policy, Labels(states, actions), ended)
    return _from_array(policy, Labels(states, actions), ended, has_steps)


class _ByLabel(Decisions):
    """It asks a function of the state's label, and only about the states that it must."""

    def __init__(
        self, decision_of: Callable[[Any], Any], states: Names | None, actions: Names, ended: Array | None
    ) -> None:
        self._decision_of = decision_of
        self._states = states
        self._actions = actions
        self._ended = ended

    def decide(self, state: Any, step: int) -> Decision:
        if self._states is not None and self._ended is not None and self._ended[self._states.number(state)]:
            return 0
        return _read_decision(self._decision_of(state), state, self._actions)

    def table(self, step: int = 0) -> Array:
        assert self._states is not None
        assert self._ended is not None
        decisions = [
            0 if is_over else _read_decision(self._decision_of(state), state, self._actions)
            for state, is_over in zip(self._states.labels, self._ended.tolist(), strict=True)
        ]
        if all(isinstance(decision, int) for decision in decisions):
            return np.array(decisions, np.int64)
        every_action = np.arange(len(self._actions))
        return np.array([every_action == each if isinstance(each, int) else each for each in decisions], np.float64)


class _ByNumber(Decisions):
    """It has one table, or one for each step. An action of -1, or a row of zeros, leaves a state undecided."""

    def __init__(
        self, tables: Array, states: Names, ended: Array, advice: str = "", *, is_by_step: bool = False
    ) -> None:
        """`advice` ends the message about a state that is undecided."""
        self.n_steps = len(tables) if is_by_step else None
        self._tables = tables if is_by_step else tables[None]
        self._states = states
        self._ended = ended
        self._advice = advice

    def decide(self, state: Any, step: int) -> Decision:
        number = self._states.number(state)
        decision = self._at(step)[number]
        if decision.ndim == 0 and decision != _UNDECIDED:
            return int(decision)
        if decision.ndim == 1 and decision.any():
            return decision
        if not self._ended[number]:
            raise self._no_action(number)
        return 0

    def table(self, step: int = 0) -> Array:
        given = self._at(step)
        is_undecided = given == _UNDECIDED if given.ndim == 1 else ~given.any(axis=1)
        is_missing = is_undecided & ~self._ended
        if is_missing.any():
            raise self._no_action(is_missing.argmax())
        if given.ndim == 1:
            return np.maximum(given, 0).astype(np.int64, copy=False)
        table = given.copy()
        table[is_undecided, 0] = 1
        return table

    def _at(self, step: int) -> Array:
        return self._tables[0 if self.n_steps is None else step]

    def _no_action(self, number: Any) -> ValueError:
        return ValueError(f"the policy has no action for {self._states.name(number)}{self._advice}")


def _from_result(result: Any, labels: Labels, ended: Array) -> Decisions:
    is_stochastic = hasattr(result, "probabilities")
    if not (is_stochastic or hasattr(result, "policy")):
        raise ValueError("an Evaluation holds values and no policy; pass greedy_policy(model, values)")
    tables = result.probabilities if is_stochastic else result.policy
    own = labels_of(result)
    if own is None:
        return _from_array(tables, labels, ended)
    is_by_step = tables.ndim > (2 if is_stochastic else 1)
    if own.states != labels.states:
        place = state_places(own, labels.states)
        if is_stochastic:
            tables = np.where(place[:, None] < 0, 0.0, tables[..., place, :])
        else:
            tables = np.where(place < 0, _UNDECIDED, tables[..., place])
    if own.actions != labels.actions:
        renumber = _renumbered_chances if is_stochastic else _renumbered_actions
        tables = renumber(tables, own.actions, labels, ended)
    return _ByNumber(tables, labels.states, ended, why_missing(own, labels.states), is_by_step=is_by_step)


def _renumbered_actions(tables: Array, own: Names, labels: Labels, ended: Array) -> Array:
    number = action_numbers(own, labels.actions)
    is_taken = (tables != _UNDECIDED) & ~ended
    renumbered = np.where(is_taken, number[tables], _UNDECIDED)
    lacking = np.argwhere(is_taken & (renumbered < 0))
    if len(lacking):
        place = tuple(lacking[0])  # the state, after any step
        raise _no_such_action(own.labels[tables[place]], labels.states.labels[place[-1]], labels.actions)
    return renumbered


def _renumbered_chances(tables: Array, own: Names, labels: Labels, ended: Array) -> Array:
    number = action_numbers(own, labels.actions)
    tables = np.where(ended[:, None], 0.0, tables)
    lacking = np.argwhere((tables > 0) & (number < 0))
    if len(lacking):
        *_, state, action = lacking[0]
        raise _no_such_action(own.labels[action], labels.states.labels[state], labels.actions)
    renumbered = np.zeros((*tables.shape[:-1], len(labels.actions)))
    renumbered[..., number[number >= 0]] = tables[..., number >= 0]
    return renumbered


def action_numbers(own: Names, wanted: Names) -> Array:
    """The number of each of a result's actions, or -1.

    They go by an env's names where both sides know them. Other names stand for as many numbers, in the user's order.
    """
    if own.aliases or wanted.aliases:
        own_names = own.aliases if own.aliases else own.labels
        by_name = places_in(wanted, Names(own.kind, own_names))
        if (by_name >= 0).all() or (own.aliases and wanted.aliases):
            return by_name
    numbered, named = (own, wanted) if isinstance(own.labels, range) else (wanted, own)
    has_only_names = not any(isinstance(label, int | float) for label in named.labels)
    if isinstance(numbered.labels, range) and has_only_names and len(own) == len(wanted):
        named.check_ordered()
        return np.arange(len(own))
    return places_in(wanted, own)


def _from_array(policy: Any, labels: Labels, ended: Array, has_steps: bool = True) -> Decisions:
    n_states = len(labels.states)
    n_actions = len(labels.actions)
    expected = f"a policy must be {n_states} actions, or ({n_states}, {n_actions}) probabilities"
    try:
        given = np.asarray(policy)
        numbers = given if given.dtype.kind in "iu" else np.asarray(policy, np.float64)
    except TypeError, ValueError:
        raise ValueError(f"{expected}, as numbers; or a dict or function over labels; not {policy!r:.80}") from None
    if numbers.shape == (n_states,):
        _check_actions(numbers, labels)
        return _ByNumber(numbers.astype(np.int64), labels.states, ended)
    if _is_by_step(numbers, n_states, n_actions, has_steps):
        _check_actions(numbers, labels)
        return _ByNumber(numbers, labels.states, ended, is_by_step=True)

    numbers = numbers.astype(np.float64, copy=False)
    advice = "; its probabilities there must add up to 1"
    if numbers.ndim == 3 and len(numbers) and numbers.shape[1:] == (n_states, n_actions):
        tables = np.stack([_checked_chances(table, labels.states, step) for step, table in enumerate(numbers)])
        return _ByNumber(tables, labels.states, ended, advice, is_by_step=True)
    if numbers.shape != (n_states, n_actions):
        raise ValueError(f"{expected}, not of shape {numbers.shape}")
    return _ByNumber(_checked_chances(numbers, labels.states), labels.states, ended, advice)


def _is_by_step(policy: Array, n_states: int, n_actions: int, has_steps: bool) -> bool:
    """Whether it is (horizon, S) actions."""
    if policy.ndim != 2 or policy.dtype.kind not in "iu" or policy.shape[1] != n_states:
        return False
    could_be_chances = policy.shape == (n_states, n_actions) and policy.max() <= 1
    if could_be_chances and has_steps:
        raise ValueError(
            "this policy could be actions by step or probabilities; pass probabilities as floats, "
            "of shape (S, A) or (H, S, A), or pass the plan itself"
        )
    return not could_be_chances


def _check_actions(actions: Array, labels: Labels) -> None:
    n_actions = len(labels.actions)
    is_valid = (actions >= 0) & (actions < n_actions) & (actions == actions.round())
    if not is_valid.all():
        place = np.unravel_index(is_valid.argmin(), actions.shape)
        when = f"at step {place[0]} " if actions.ndim == 2 else ""
        raise ValueError(
            f"the policy's action {when}in {labels.states.name(place[-1])} is {actions[place]:g}; "
            f"the actions are 0 to {n_actions - 1}"
        )


def _checked_chances(given: Array, states: Names, step: int | None = None) -> Array:
    """Rows that add up to 1. A row of zeros stays one, and so does the row of NaN that dividing it by its sum makes."""
    chances = zero_if_rounding(given)
    totals = chances.sum(axis=1)
    if np.isnan(totals).any():
        chances[np.isnan(chances).all(axis=1)] = 0
        totals = chances.sum(axis=1)
    is_valid = (chances >= 0).all(axis=1) & ((abs(totals - 1) <= ROW_SUM_TOLERANCE) | (totals == 0))
    if not is_valid.all():
        state = is_valid.argmin()
        when = "" if step is None else f"at step {step} "
        raise ValueError(
            f"the policy's probabilities {when}in {states.name(state)} must be at least 0 and add up to 1, "
            f"not {chances[state].tolist()}"
        )
    return chances / np.where(totals == 0, 1.0, totals)[:, None]


def _read_decision(decision: Any, state: Any, actions: Names) -> Decision:
    """What a dict or a function said to do in one state."""
    number = actions.find(decision)
    if number is not None:
        return number
    if decision is ABSENT or decision is None:
        raise ValueError(f"the policy has no action for state {state!r}")
    decision = without_pandas(decision, f"the policy in state {state!r}")
    if isinstance(decision, Mapping):
        chances = _chances_by_label(decision, state, actions)
    else:
        chances = _chances_by_position(decision, state, actions)
    chances = _checked_chances(chances[None], Names("state", (state,)))[0]
    if not chances.any():
        raise ValueError(f"the policy has no action for state {state!r}; its probabilities there must add up to 1")
    return int(chances.argmax()) if np.count_nonzero(chances) == 1 else chances


def _chances_by_label(decision: Mapping[Any, Any], state: Any, actions: Names) -> Array:
    chances = np.zeros(len(actions))
    for action, chance in decision.items():
        number = actions.find(action)
        if number is None:
            raise _no_such_action(action, state, actions)
        chances[number] = chance
    return chances


def _chances_by_position(decision: Any, state: Any, actions: Names) -> Array:
    if not hasattr(decision, "__len__") or isinstance(decision, str) or getattr(decision, "ndim", 1) == 0:
        raise _no_such_action(decision, state, actions)
    if actions.find(hashable(decision)) is not None:
        raise ValueError(
            f"in state {state!r} the policy gives {decision!r}, which may be an action or probabilities; "
            "give the first as a tuple, and the second as a dict"
        )
    if np.shape(decision) != (len(actions),):
        raise ValueError(
            f"in state {state!r} the policy must give an action or {len(actions)} probabilities, not {decision}"
        )
    return np.array(decision, np.float64)


def _no_such_action(action: Any, state: Any, actions: Names) -> ValueError:
    plain = action.item() if hasattr(action, "item") else action
    return ValueError(f"the policy's action in state {state!r} is {plain!r}; {actions}")
