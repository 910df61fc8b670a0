"""The two compiled passes from `Transitions` to `Rows`: one surveys the states, and one checks and copies the rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.rows import Rows
from ...runtime.arrays import EPSILON, Array, Index
from ...runtime.jit import helper, kernel, signed, unsigned
from ...runtime.threads import in_parallel
from ..chances import BELOW_ZERO, ROW_SUM_TOLERANCE
from ..dynamics import MAX_REWARD
from ..transitions import TERMINATES, UNFLAGGED, Transitions

_NO_FAULT = -1
_WIDE_ROW = 8  # entries, from which the processor's vector instructions repay their set-up


class Survey(NamedTuple):
    """What is found out about each state."""

    stays: Array  # whether every action stays put and pays nothing
    is_idle: Array  # whether it has no action
    goes_on: Array  # whether it stays, but a flag says that the episode goes on there


class Compacted(NamedTuple):
    rows: Rows
    action: Array  # (rows,) the action that each row stands for
    survey: Survey


class FaultyRow(Exception):
    """The first row of the transitions that is not valid."""

    def __init__(self, row: int) -> None:
        self.row = row


def compact(given: Transitions, first_state: int, n_all_states: int, n_actions: int) -> Compacted:
    """Leaves out unavailable actions, endings and impossible moves. A state with no action gets one, which ends.

    The transitions are those of the states from `first_state` on. Their flags must be bytes.
    """
    n_states = given.n_states
    n_entries = len(given.successor)
    survey = Survey(np.zeros(n_states, bool), np.zeros(n_states, bool), np.zeros(n_states, bool))
    first_row = np.zeros(n_states + 1, Index)
    _survey(given, first_state, survey, first_row)

    rows = Rows.empty(first_row, n_entries)
    action = np.empty(rows.n_rows, np.min_scalar_type(n_actions))
    any_stays = bool(np.count_nonzero(survey.stays))
    copy_share = partial(_copy, given, first_state, n_all_states, survey, any_stays, rows, action)
    work = n_entries // 2 + given.n_rows // 2
    shares = in_parallel(copy_share, n_states, work, _entries_before(given, n_actions))

    size = 0
    for faulty_row, states, begin, stop in shares:
        if faulty_row != _NO_FAULT:
            raise FaultyRow(faulty_row)
        if begin > size:  # each share writes where its given entries began, which can leave a gap
            _move_entries(rows, states, slice(begin, stop), size)
        size += stop - begin
    if size < n_entries:
        rows = rows._replace(successor=rows.successor[:size], probability=rows.probability[:size])
    return Compacted(rows, action, survey)


def _entries_before(given: Transitions, n_actions: int) -> Array:
    """For each state, the number of entries that earlier states have."""
    if given.n_rows == given.n_states * n_actions:
        return given.first_entry[::n_actions]  # a view, which costs no pass
    return given.first_entry[given.first_row]


def _move_entries(rows: Rows, states: tuple[int, int], entries: slice, new_begin: int) -> None:
    """Moves the entries of a share of the states toward the front."""
    first_state, stop_state = states
    gap = entries.start - new_begin
    rows.first_entry[rows.first_row[first_state] + 1 : rows.first_row[stop_state] + 1] -= Index(gap)
    for array in (rows.successor, rows.probability):
        array[new_begin : entries.stop - gap] = array[entries]


@helper
def _flag(given: Transitions, entry: int) -> int:
    return given.flag[unsigned(entry)] if len(given.flag) else UNFLAGGED


@helper
def _stays(given: Transitions, row: int, state: int, first_entry: int) -> bool:
    """Whether the row leads only to `state`, under the flag that the state's `first_entry` has."""
    for entry in range(given.first_entry[row], given.first_entry[row + 1]):
        if given.probability[entry] > 0:
            leaves = given.successor[entry] != state
            if leaves or _flag(given, entry) != _flag(given, first_entry):
                return False
    return True


@kernel
def _survey(given: Transitions, first_state: int, survey: Survey, first_row: Array) -> None:
    """Counts each state's actions, and marks the states that stay put and those that have no action."""
    n_rows = 0
    for state in range(len(survey.stays)):
        n_available = 0
        for row in range(given.first_row[state], given.first_row[state + 1]):
            n_available += given.expected[unsigned(row)] != -np.inf
        if n_available == 0:
            survey.is_idle[state] = True
        n_rows += max(n_available, 1)
        first_row[state + 1] = n_rows

        stays = True
        first_entry = given.first_entry[given.first_row[state]]
        for row in range(given.first_row[state], given.first_row[state + 1]):
            reward = given.expected[unsigned(row)]
            if reward == -np.inf:
                continue
            if reward != 0 or not _stays(given, row, first_state + state, first_entry):
                stays = False
                break
        survey.stays[state] = stays


@helper
def _copy_whole(given: Transitions, first: int, stop: int, n_all_states: int, rows: Rows, size: int) -> bool:
    """Copies a row's entries with no branch, and tells whether each was valid and can happen."""
    are_all_kept = True
    for step in range(stop - first):
        successor = given.successor[unsigned(first + step)]
        probability = given.probability[unsigned(first + step)]
        rows.successor[unsigned(size + step)] = successor
        rows.probability[unsigned(size + step)] = probability
        are_all_kept &= (probability > 0) & (successor >= 0) & (successor < n_all_states)
    return are_all_kept


@helper
def _sum(numbers: Array, first: int, stop: int) -> float:
    """Four at a time, which need not wait for the running sum."""
    total = 0.0
    while stop - first > 3:
        pair = numbers[unsigned(first)] + numbers[unsigned(first + 1)]
        total += pair + (numbers[unsigned(first + 2)] + numbers[unsigned(first + 3)])
        first += 4
    for place in range(first, stop):
        total += numbers[unsigned(place)]
    return total


@helper
def _finish_row(rows: Rows, row: int, reward: float, ends: bool, stop: int) -> None:
    rows.reward[unsigned(row)] = reward
    rows.ends[unsigned(row)] = ends
    rows.first_entry[unsigned(row + 1)] = stop


@kernel
def _copy(
    given: Transitions,
    first_state: int,
    n_all_states: int,
    survey: Survey,
    any_stays: bool,
    rows: Rows,
    action: Array,
    states: tuple[int, int],
) -> tuple[int, tuple[int, int], int, int]:
    """Fills `rows` and `action` for a share of the states.

    Returns the first faulty row of those given, the share, and where its entries begin and stop.
    """
    stop_state = first_state + len(survey.stays)
    begin = signed(given.first_entry[given.first_row[states[0]]])
    nothing_ends = not any_stays and len(given.flag) == 0
    size = begin
    row = signed(rows.first_row[states[0]])
    for state in range(states[0], states[1]):
        first_given = given.first_row[unsigned(state)]
        for given_row in range(first_given, given.first_row[unsigned(state + 1)]):
            reward = given.expected[unsigned(given_row)]
            if reward == -np.inf:
                continue

            row_begin = size
            mass = 0.0
            is_valid = abs(reward) <= MAX_REWARD
            ends = False
            first_entry = signed(given.first_entry[unsigned(given_row)])
            stop_entry = signed(given.first_entry[unsigned(given_row + 1)])
            is_wide = stop_entry - first_entry >= _WIDE_ROW
            if is_wide and nothing_ends and _copy_whole(given, first_entry, stop_entry, n_all_states, rows, size):
                mass = _sum(given.probability, first_entry, stop_entry)
                size += stop_entry - first_entry
                first_entry = stop_entry
            for entry in range(first_entry, stop_entry):
                successor = signed(given.successor[unsigned(entry)])
                probability = given.probability[unsigned(entry)]
                can_happen = probability > 0
                mass += probability if can_happen else 0.0
                is_valid &= (probability >= BELOW_ZERO) & (successor >= 0) & (successor < n_all_states)

                # A move to a state that stays put ends the episode too, unless its flag says that it goes on.
                flag = _flag(given, entry)
                stops = flag == TERMINATES
                own = unsigned(successor - first_state)
                if any_stays and first_state <= successor < stop_state and survey.stays[own] and not stops:
                    stops = flag == UNFLAGGED or survey.is_idle[own]
                    if can_happen and not stops:
                        survey.goes_on[own] = True

                ends |= stops & can_happen
                if can_happen and not stops:
                    rows.successor[unsigned(size)] = successor
                    rows.probability[unsigned(size)] = probability
                    size += 1

            if not (is_valid and abs(mass - 1) <= ROW_SUM_TOLERANCE):
                return given_row, states, 0, 0
            if abs(mass - 1) > 2 * EPSILON:
                for kept in range(row_begin, size):
                    rows.probability[unsigned(kept)] /= mass
            action[unsigned(row)] = given.action[unsigned(given_row)] if len(given.action) else given_row - first_given
            _finish_row(rows, row, reward, ends, size)
            row += 1

        if row < rows.first_row[unsigned(state + 1)]:  # it had no action
            action[unsigned(row)] = 0
            _finish_row(rows, row, 0.0, True, size)
            row += 1
    return _NO_FAULT, states, begin, size
