"""The one reader of the values, policies and paths that are given for a world's states.

It goes by label for results, dicts, functions and pandas objects, and by position for a bare array. A state's label is
its number, or in a world with one layer its (row, col).
"""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ..base.arrays import Array
from .world import World

NO_ACTION = -1


def is_result(given: Any) -> bool:
    """Whether a planner or a learner made it, or `load_plan` opened it."""
    return not _is_pandas(given) and (hasattr(given, "error_bound") or hasattr(given, "returns"))


def is_labelled(given: Any) -> bool:
    return _is_pandas(given) or is_result(given) or isinstance(given, Mapping) or callable(given)


def is_a_saved_plan(result: Any) -> bool:
    """Whether `load_plan` opened this result. It has no labels, and its `states` and `actions` are its rollout's."""
    return hasattr(result, "rewards")


def read_values(world: World, given: Any, name: str = "values") -> Array:
    """(S,) numbers, with NaN for the states that labelled input leaves out."""
    if is_result(given):
        values = _field(world, given, "values", np.nan)
    else:
        values = _by_state(world, given, name, read_entry=lambda value: value)
    if np.shape(values) != (world.n_states,):
        raise ValueError(f"{name} must have shape ({world.n_states},), not {np.shape(values)}")
    return np.asarray(values, float)


def read_q(world: World, given: Any) -> Array:
    """(S, A) action values, with NaN for what labelled input leaves out."""
    if is_result(given):
        q = _in_the_worlds_order(world, given, _field(world, given, "q", np.nan), np.nan)
    else:
        q = _by_state(world, given, "q", read_entry=lambda row: _by_action(world, row, np.nan))
    if np.shape(q) != (world.n_states, world.n_actions):
        raise ValueError(f"q must have shape ({world.n_states}, {world.n_actions}), not {np.shape(q)}")
    return np.asarray(q, float)


def read_policy(world: World, given: Any, asked: Iterable[int]) -> Array:
    """(S,) actions, or (S, A) ties or probabilities. A state that is left out gets NO_ACTION, or a row of NaN.

    A function is called for just the `asked` states.
    """
    if is_result(given):
        return _policy_of_result(world, given)
    entries = _entries(given, asked, "the policy")
    if entries is None:
        return np.asarray(given)
    decisions = [_decision(world, entry) for entry in entries.values()]
    if all(np.ndim(decision) == 0 for decision in decisions):
        return _placed(world, entries, np.array(decisions, np.int64), NO_ACTION)
    rows = [_as_row(world, decision) for decision in decisions]
    return _placed(world, entries, np.array(rows, float), np.nan)


def read_whole_policy(world: World, given: Any) -> Array:
    """`read_policy` for all states, which must come to (S,) or (S, A)."""
    policy = read_policy(world, given, range(world.n_states))
    check_policy_shape(world, policy)
    return policy


def check_policy_shape(world: World, policy: Array) -> None:
    if policy.shape not in ((world.n_states,), (world.n_states, world.n_actions)):
        raise ValueError(f"expected a solution of this world, or {world.n_states} actions, not shape {policy.shape}")


def read_ties(world: World, solution: Any, margin: float) -> Array:
    """A fresh (S, A) mask of a solution's optimal actions. Where its bound is coarse, `margin` narrows them."""
    ties = solution.optimal_actions.copy()
    if solution.error_bound > margin:
        ties &= solution.q >= solution.q.max(axis=1, keepdims=True) - margin
    return _in_the_worlds_order(world, solution, ties, 0.0).astype(bool, copy=False)


def read_path(world: World, given: Any) -> Array:
    """(n,) states, from a list of their labels or from an episode."""
    if is_result(given) and not is_a_saved_plan(given):
        raise ValueError(
            f"a {type(given).__name__} lists every state, and is no path; pass env.route(solution) for where it leads "
            "with no slips, or rollout(env, solution) for one episode"
        )
    labels = getattr(given, "states", given)
    if isinstance(labels, list) and labels and isinstance(labels[0], tuple):
        return _state_numbers(world, labels)
    states = np.asarray(labels)
    if not are_states(world, states):
        raise ValueError(f"a path must be a list of states from 0 to {world.n_states - 1}")
    return states.astype(np.int64)


def are_states(world: World, array: Array) -> bool:
    """Whether it is a list, perhaps an empty one, of the numbers of states."""
    if array.ndim != 1:
        return False
    if array.size == 0:
        return True
    return array.dtype.kind in "iu" and bool(array.min() >= 0 and array.max() < world.n_states)


def _is_pandas(given: Any) -> bool:
    return hasattr(given, "iloc")


def _entries(given: Any, asked: Iterable[int], name: str) -> Mapping[Any, Any] | None:
    """From labels to what is given for them, or None for a bare array."""
    if _is_pandas(given):
        if not all(labels.is_unique for labels in given.axes):
            raise ValueError(f"{name} lists a label more than once")
        if given.ndim == 1:
            return given.to_dict()
        return given.to_dict(orient="index")
    if isinstance(given, Mapping):
        has_default = hasattr(given, "__missing__") and all(isinstance(label, Integral) for label in given)
        return {state: given[state] for state in asked} if has_default else given
    if callable(given):
        return {state: given(state) for state in asked}
    return None


def _by_state(world: World, given: Any, name: str, read_entry: Callable[[Any], Any]) -> Any:
    """Labelled numbers in the order of the world's states. A bare array stays as it is."""
    entries = _entries(given, range(world.n_states), name)
    if entries is None:
        return given
    numbers = np.array([read_entry(entry) for entry in entries.values()], float)
    return _placed(world, entries, numbers, np.nan)


def _policy_of_result(world: World, result: Any) -> Array:
    if hasattr(result, "probabilities"):
        return _in_the_worlds_order(world, result, _field(world, result, "probabilities", np.nan), 0.0)
    actions = _field(world, result, "policy", NO_ACTION)
    numbers = _action_numbers(world, result)
    if numbers is None:
        return actions
    return np.where(actions == NO_ACTION, NO_ACTION, numbers[actions])


def _field(world: World, result: Any, field: str, filler: float) -> Array:
    """One of a result's arrays, in the order of the world's states."""
    if not hasattr(result, field):
        raise ValueError(f"this {type(result).__name__} has no {field}")
    array = getattr(result, field)
    if is_a_saved_plan(result):
        return array
    labels = result.states
    if isinstance(labels, range):
        return array
    if len(array) != len(labels) or result.values.ndim != 1:
        raise ValueError(f"this {type(result).__name__} has {field} for each step; pass one step's, by label")
    return _placed(world, labels, array, filler)


def _placed(world: World, labels: Iterable[Any], entries: Array, filler: float) -> Array:
    """(S, ...): each entry at the state with its label, and `filler` elsewhere."""
    placed = np.full((world.n_states, *entries.shape[1:]), filler, entries.dtype)
    placed[_state_numbers(world, list(labels))] = entries
    return placed


def _state_numbers(world: World, labels: list[Any]) -> Array:
    numbers = [_state_number(world, label) for label in labels]
    if None in numbers:
        positions = " or their (row, col)" if _has_positions_as_labels(world) else ""
        raise ValueError(
            f"{labels[numbers.index(None)]!r:.200} is no state of this world, whose labels are the numbers 0 to "
            f"{world.n_states - 1}{positions}; pass a function of the number, or an array in that order"
        )
    return np.array(numbers, np.int64)


def _state_number(world: World, label: Any) -> int | None:
    if _is_below(label, world.n_states):
        return int(label)
    is_a_pair = isinstance(label, tuple) and len(label) == 2
    if not (is_a_pair and _has_positions_as_labels(world)):
        return None
    row, col = label
    height, width = world.shape
    if _is_below(row, height) and _is_below(col, width):
        return int(row * width + col)
    return None


def _has_positions_as_labels(world: World) -> bool:
    return world.space.n_layers == 1 and world.frame.fine is None


def _is_below(number: Any, stop: int) -> bool:
    return isinstance(number, Integral) and 0 <= int(number) < stop


def _action_number(world: World, label: Any) -> int:
    if hasattr(label, "item"):
        label = label.item()
    if isinstance(label, str) and label in world.moves:
        return world.moves.index(label)
    if label in range(world.n_actions):
        return int(label)
    raise ValueError(
        f"{label!r:.200} is no action of this world, whose labels are the numbers 0 to {world.n_actions - 1} or the "
        f"moves {' '.join(world.moves)}; pass a function that gives those"
    )


def _action_numbers(world: World, result: Any) -> Array | None:
    """The world's number for each of a result's actions, or None if they are the same.

    As for the planners, moves go by their names, and other names stand for the numbers in the user's own order.
    """
    if is_a_saved_plan(result):
        return None
    known = result._labels.actions  # a result has no public name for its `aliases` and `is_ordered`
    names = known.aliases or result.actions
    if isinstance(names, range) or names == world.moves:
        return None
    are_other_names = not any(isinstance(name, int | float) for name in names) and set(names) != set(world.moves)
    is_the_users_order = known.is_ordered and not known.aliases and len(names) == world.n_actions
    if are_other_names and is_the_users_order:
        return None
    return np.array([_action_number(world, name) for name in names])


def _in_the_worlds_order(world: World, result: Any, by_action: Array, filler: float) -> Array:
    """An (S, A) array of a result, with a column for each of the world's actions."""
    numbers = _action_numbers(world, result)
    if numbers is None:
        return by_action
    reordered = np.full((len(by_action), world.n_actions), filler)
    reordered[np.isnan(by_action).all(axis=1)] = np.nan
    reordered[:, numbers] = by_action
    return reordered


def _decision(world: World, entry: Any) -> Any:
    """An action's number, or (A,) ties or probabilities."""
    if isinstance(entry, Mapping) or np.ndim(entry):
        return _by_action(world, entry, 0.0)
    if entry is None or entry == NO_ACTION:
        return NO_ACTION
    return _action_number(world, entry)


def _as_row(world: World, decision: Any) -> Array:
    """A decision as (A,) ties or probabilities."""
    if np.ndim(decision):
        return decision
    if decision == NO_ACTION:
        return np.full(world.n_actions, np.nan)
    return np.arange(world.n_actions) == decision


def _by_action(world: World, entry: Any, filler: float) -> Array:
    """(A,) numbers, from a bare row or from one by label."""
    if not (isinstance(entry, Mapping) or _is_pandas(entry)):
        return np.asarray(entry)
    row = np.full(world.n_actions, filler)
    for action, number in entry.items():
        row[_action_number(world, action)] = number
    return row
