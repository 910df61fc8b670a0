"""Checks `Transitions` and makes `Dynamics` of them. Every reader ends here.

The transitions may be those of just the states from `first_state` on. `labels` are always those of the whole model.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...runtime.arrays import Array, Index, runs
from ..chances import BELOW_ZERO, ROW_SUM_TOLERANCE
from ..dynamics import MAX_REWARD, Dynamics, check_size
from ..endings import NO_ENDINGS, Endings, Inferred, inferred_pays
from ..labels import Labels
from ..rewards import expected_rewards
from ..transitions import TERMINATES, UNFLAGGED, Transitions, run_starts
from .compaction import FaultyRow, Survey, compact


class BadRow(ValueError):
    """It keeps the row and its fault apart, for a reader that has its own name for the row."""

    def __init__(self, place: str, row: int, fault: str) -> None:
        super().__init__(place, row, fault)
        self.row = row
        self.fault = fault

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.fault}"


def dynamics_from_transitions(
    given: Transitions, labels: Labels, first_state: int = 0, *, idle_ends: bool = False
) -> Dynamics:
    """From a `reward` and a `flag` for each entry. A row that is empty, or may pay -inf, is an unavailable action.

    A state with no action is an error, or with `idle_ends` an ending.
    """
    if not np.abs(given.reward).max(initial=0) <= MAX_REWARD:
        _check_rewards(given, labels, first_state)
        given = _without_forbidden(given, labels, first_state)
    expected, error = expected_rewards(given.probability, given.reward, given.first_entry, given.terminated)
    dynamics = _build(given._replace(flag=given.flag.view(np.uint8), expected=expected), labels, first_state)
    if not idle_ends:
        _refuse_idle(dynamics.idle, labels, first_state)
    if not error.terms:  # all the transitions of a row pay the same, so the rows say everything
        return replace(dynamics, reward_error=error)
    return replace(dynamics, reward_error=error, listed=partial(given.with_staying, dynamics.idle))


def dynamics_from_expected(given: Transitions, labels: Labels, first_state: int = 0) -> Dynamics:
    """From just the `expected` reward of each row. A state with no action is an error."""
    dynamics = _build(given, labels, first_state)
    _refuse_idle(dynamics.idle, labels, first_state)
    return dynamics


def _build(given: Transitions, labels: Labels, first_state: int) -> Dynamics:
    n_actions = len(labels.actions)
    check_size(given.n_rows, len(given.successor))
    try:
        rows, action, survey = compact(given, first_state, len(labels.states), n_actions)
    except FaultyRow as faulty:
        place = given.name(faulty.row, labels, first_state)
        raise BadRow(place, faulty.row, _fault(given, faulty.row, labels)) from None
    dynamics = Dynamics(
        rows=rows,
        endings=NO_ENDINGS,
        ended=survey.stays & ~survey.goes_on,
        action=action,
        n_actions=n_actions,
        idle=survey.is_idle.nonzero()[0],
        stuck=survey.goes_on.nonzero()[0],
    )
    if not np.count_nonzero(rows.ends):  # quicker than `any` on a small model
        return dynamics
    return _with_endings(dynamics, given, survey, first_state)


def _without_forbidden(given: Transitions, labels: Labels, first_state: int) -> Transitions:
    """Empties the rows that may pay -inf. That must leave an action in each state that had one."""
    widths = np.diff(given.first_entry)
    row = np.arange(given.n_rows).repeat(widths)
    is_ruinous = given.reward == -np.inf
    is_forbidden = np.zeros(given.n_rows, bool)
    is_forbidden[row[is_ruinous & (given.probability != 0)]] = True

    finite = given._replace(reward=np.where(is_ruinous, 0.0, given.reward))  # any that are kept cannot happen
    allowed = finite.with_only(~is_forbidden[row], run_starts(np.where(is_forbidden, 0, widths)))
    _refuse_idle(np.flatnonzero(given.has_entries() & ~allowed.has_entries()), labels, first_state)
    return allowed


# Endings


def _with_endings(dynamics: Dynamics, given: Transitions, survey: Survey, first_state: int) -> Dynamics:
    """Lists the transitions that `compact` left out because they end the episode."""
    ending_row, given_row = _rows_that_end(dynamics, given)

    # Every entry of those rows, with its row's place among them.
    begin = given.first_entry[given_row]
    stop = given.first_entry[given_row + 1]
    entry = runs(begin, stop)
    place = np.arange(len(ending_row)).repeat(stop - begin)
    chance = given.probability[entry].clip(min=0)
    chance /= np.bincount(place, chance)[place]

    is_stated, is_inferred = _how_they_end(given, entry, survey, first_state)
    ends = (is_stated | is_inferred) & (chance > 0)
    entry = entry[ends]
    chance = chance[ends]
    row = ending_row[place[ends]].astype(Index)
    state = given.successor[entry].astype(Index)
    pays = given.reward[entry] if len(given.reward) else inferred_pays(dynamics.rows, row, state, chance)
    endings = Endings(row, state, chance, pays)

    inferred = Inferred(is_inferred[ends], _absorbing(given, survey) & dynamics.ended)
    if inferred.endings.any() or inferred.absorbing.any():
        return replace(dynamics, endings=endings, inferred=inferred)
    return replace(dynamics, endings=endings)


def _rows_that_end(dynamics: Dynamics, given: Transitions) -> tuple[Array, Array]:
    """The rows that can end an episode which is not over already: their numbers in `dynamics`, and in `given`."""
    row = np.flatnonzero(dynamics.rows.ends)
    state = dynamics.rows.owners(row)
    is_live = ~dynamics.ended[state]
    row = row[is_live]
    state = state[is_live]
    if not len(given.action):
        return row, given.first_row[state] + dynamics.action[row]
    available = np.flatnonzero(given.expected != -np.inf)
    n_added_before = dynamics.idle.searchsorted(state)  # each idle state got a row that was not given
    return row, available[row - n_added_before]


def _how_they_end(given: Transitions, entry: Array, survey: Survey, first_state: int) -> tuple[Array, Array]:
    """Two masks over these entries: those that are stated to end the episode, and those that are inferred to."""
    successor = given.successor[entry] - first_state
    is_own = (successor >= 0) & (successor < given.n_states)
    to_idle = is_own & survey.is_idle.take(successor, mode="clip")
    to_staying = is_own & survey.stays.take(successor, mode="clip")
    flag = given.flag[entry] if len(given.flag) else np.uint8(UNFLAGGED)
    is_stated = (flag == TERMINATES) | to_idle
    return is_stated, ~is_stated & (flag == UNFLAGGED) & to_staying


def _absorbing(given: Transitions, survey: Survey) -> Array:
    """The mask of the states that stay put and have no flags."""
    absorbing = survey.stays & ~survey.is_idle
    if len(given.flag):
        first_entry = given.first_entry[given.first_row[:-1][absorbing]]
        absorbing[absorbing] = given.flag[first_entry] == UNFLAGGED  # a state that stays has one flag throughout
    return absorbing


# Faults


def _check_rewards(given: Transitions, labels: Labels, first_state: int) -> None:
    is_valid = (given.reward == -np.inf) | (np.abs(given.reward) <= MAX_REWARD)
    if not is_valid.all():
        entry = is_valid.argmin()
        row = given.first_entry.searchsorted(entry, side="right") - 1
        raise ValueError(f"{given.name(row, labels, first_state)}: {bad_reward(given.reward[entry])}")


def _refuse_idle(idle: Array, labels: Labels, first_state: int) -> None:
    if len(idle):
        raise ValueError(
            f"{labels.states.name(first_state + idle[0])} has no available action; for a state where the episode is "
            "over, list one that stays there and pays 0"
        )


def _fault(given: Transitions, row: int, labels: Labels) -> str:
    """What is wrong with a row that is not valid."""
    entries = given.entries(row)
    for successor, probability in zip(given.successor[entries], given.probability[entries], strict=True):
        if not 0 <= successor < len(labels.states):
            return f"next state {successor} is out of range; {labels.states}"
        if not BELOW_ZERO <= probability < np.inf:
            return f"the probability of next {labels.states.name(successor)} is {probability}"
    mass = given.probability[entries].sum()
    reward = given.expected[row]
    if abs(mass - 1) <= ROW_SUM_TOLERANCE and not abs(reward) <= MAX_REWARD:
        return bad_reward(reward)
    return f"the probabilities add up to {mass:.10g}, not 1"


def bad_reward(reward: float) -> str:
    return f"the reward is {reward}; it must be a number no larger in size than {MAX_REWARD:g}"
