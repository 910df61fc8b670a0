"""Checks raw transitions and compacts them into `Rows`."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...kernels.rows import Rows
from ...runtime.arrays import EPSILON, Array, Index, runs
from ...runtime.jit import helper, kernel, signed, unsigned
from ...runtime.threads import in_parallel
from ..dynamics import MAX_REWARD, Dynamics, check_size
from ..endings import NO_ENDINGS, Endings, Inferred, inferred_pays
from ..labels import Labels
from ..rewards import expected_rewards
from ..transitions import TERMINATES, UNFLAGGED, Transitions

ROW_SUM_TOLERANCE = 1e-6
BELOW_ZERO = -1e-14  # a chance such as 1.0 - 0.8 - 0.2 can round this far, and counts as 0


class Pairs(NamedTuple):
    """Which state and action each row stands for."""

    first_row: Array  # (states + 1,)
    action: Array  # (rows,), or empty where each state's rows are its actions 0, 1 and so on

    @classmethod
    def all(cls, n_states: int, n_actions: int) -> "Pairs":
        return cls(np.arange(0, n_states * n_actions + 1, n_actions), np.empty(0, np.int32))

    def place(self, row: Any, labels: Labels, first: int = 0) -> str:
        state = int(self.first_row.searchsorted(row, side="right")) - 1
        action = self.action[row] if len(self.action) else row - self.first_row[state]
        return f"{labels.states.name(first + state)}, {labels.actions.name(action)}"


class Raw(NamedTuple):
    """Unchecked transitions."""

    first_row: Array  # these two are the `Pairs`
    action: Array
    first_entry: Array  # (rows + 1,)
    successor: Array  # (entries,)
    probability: Array  # (entries,)
    flag: Array  # (entries,) bytes, or empty where all are UNFLAGGED
    reward: Array  # (rows,) expected; -inf where the action is not available


class _Survey(NamedTuple):
    """What is found out about each state."""

    stays: Array  # whether every action stays put and pays nothing
    is_idle: Array  # whether it has no action
    goes_on: Array  # whether it stays, but a flag says that the episode goes on there


def zero_if_rounding(chances: Array) -> Array:
    return np.where((chances < 0) & (chances >= BELOW_ZERO), 0.0, chances)


def dynamics_from_entries(entries: tuple[Array, ...], first: int, total: int) -> Dynamics:
    """From `P` as flat arrays (counts, probability, successor, reward, terminated).

    `counts[s, a]` consecutive entries belong to state `first + s` and action a.
    """
    counts, *outcomes = entries
    listed = Transitions(np.append(0, counts.cumsum()), *outcomes)
    return dynamics_from_transitions(Pairs.all(*counts.shape), listed, Labels.numbered(total, counts.shape[1]), first)


def dynamics_from_transitions(
    pairs: Pairs, listed: Transitions, labels: Labels, first: int = 0, idle_ends: bool = False
) -> Dynamics:
    """A row with no outcomes, or one that may pay -inf, is an unavailable action.

    With `idle_ends`, a state that lists no action is an ending.
    """
    if not np.abs(listed.reward).max(initial=0) <= MAX_REWARD:
        listed = _without_forbidden(pairs, listed, labels, first)
    flag = listed.terminated.view(np.uint8)
    if listed.terminated.dtype != bool:
        listed = listed._replace(terminated=flag == TERMINATES)
    expected, error = expected_rewards(listed.probability, listed.reward, listed.first_entry, listed.terminated)
    raw = Raw(*pairs, listed.first_entry, listed.successor, listed.probability, flag, expected)
    part = _build(raw, labels, first, listed.reward)
    if not idle_ends:
        _refuse(part.idle, labels, first)
    outcomes = partial(_with_staying, listed, pairs.first_row[part.idle], part.idle) if error.terms else None
    return replace(part, reward_error=error, listed=outcomes)


def _without_forbidden(pairs: Pairs, listed: Transitions, labels: Labels, first: int) -> Transitions:
    """Empties the rows that may pay -inf, and refuses any other reward that is too large."""
    widths = np.diff(listed.first_entry)
    row = np.arange(len(widths)).repeat(widths)
    is_ruinous = listed.reward == -np.inf
    is_valid = is_ruinous | (np.abs(listed.reward) <= MAX_REWARD)
    if not is_valid.all():
        entry = is_valid.argmin()
        raise ValueError(f"{pairs.place(row[entry], labels, first)}: {_bad_reward(listed.reward[entry])}")
    is_forbidden = np.zeros(len(widths), bool)
    is_forbidden[row[is_ruinous & (listed.probability != 0)]] = True
    kept = ~is_forbidden[row]
    first_entry = np.append(0, np.where(is_forbidden, 0, widths).cumsum())
    had_actions = np.diff(listed.first_entry[pairs.first_row]) > 0
    has_actions = np.diff(first_entry[pairs.first_row]) > 0
    _refuse(np.flatnonzero(had_actions & ~has_actions), labels, first)
    reward = np.where(is_ruinous, 0.0, listed.reward)  # what is left of those cannot happen
    return Transitions(
        first_entry, listed.probability[kept], listed.successor[kept], reward[kept], listed.terminated[kept]
    )


def _with_staying(listed: Transitions, at_row: Array, states: Array) -> Transitions:
    """With the row that each of these states was given, which stays there."""
    counts, at = np.insert(np.diff(listed.first_entry), at_row, 1), listed.first_entry[at_row]
    staying: tuple[Any, ...] = 1.0, states, 0.0, True
    return Transitions(
        np.append(0, counts.cumsum()), *(np.insert(old, at, new) for old, new in zip(listed[1:], staying, strict=True))
    )


def build_dynamics(raw: Raw, labels: Labels, first: int = 0) -> Dynamics:
    """Checks the rows of the states from `first` on. `labels` are those of the whole model."""
    part = _build(raw, labels, first, None)
    _refuse(part.idle, labels, first)
    return part


def _refuse(idle: Array, labels: Labels, first: int) -> None:
    if len(idle):
        raise ValueError(
            f"{labels.states.name(first + idle[0])} has no available action; for a state where the episode is over, "
            "list one that stays there and pays 0"
        )


def _build(raw: Raw, labels: Labels, first: int, entry_reward: Array | None) -> Dynamics:
    """Each state that has no action gets one, which ends at once."""
    n_states, n_entries = len(raw.first_row) - 1, len(raw.successor)
    n_actions, total = len(labels.actions), len(labels.states)
    check_size(len(raw.reward), n_entries)
    survey = _Survey(*np.zeros((3, n_states), bool))
    first_row = np.zeros(n_states + 1, Index)
    _survey(raw, first, survey, first_row)
    n_rows = int(first_row[-1])
    rows = Rows.empty(first_row, n_entries)
    action = np.empty(n_rows, np.min_scalar_type(n_actions))
    compact, size = partial(_compact, raw, first, total, survey, bool(survey.stays.any()), rows, action), 0
    before = raw.first_entry[::n_actions] if len(raw.reward) == n_states * n_actions else raw.first_entry[raw.first_row]
    for faulty, span, begin, stop in in_parallel(compact, n_states, n_entries // 2 + len(raw.reward) // 2, before):
        if faulty >= 0:
            raise ValueError(f"{Pairs(*raw[:2]).place(faulty, labels, first)}: {_fault(raw, faulty, labels)}")
        if begin > size:  # each share writes where its raw entries began, which can leave a gap
            rows.first_entry[first_row[span[0]] + 1 : first_row[span[1]] + 1] -= Index(begin - size)
            for array in (rows.successor, rows.probability):
                array[size : size + stop - begin] = array[begin:stop]
        size += stop - begin
    rows = rows._replace(successor=rows.successor[:size], probability=rows.probability[:size])
    idle, stuck = np.flatnonzero(survey.is_idle), np.flatnonzero(survey.goes_on)
    part = Dynamics(rows, NO_ENDINGS, survey.stays & ~survey.goes_on, action, n_actions, idle=idle, stuck=stuck)
    return _with_endings(part, raw, survey, first, entry_reward) if rows.ends.any() else part


def _with_endings(part: Dynamics, raw: Raw, survey: _Survey, first: int, entry_reward: Array | None) -> Dynamics:
    """Lists the outcomes that `_compact` left out because they end the episode."""
    rows = part.rows
    ending_row = np.flatnonzero(rows.ends)
    owner = rows.owners(ending_row)
    is_live = ~part.ended[owner]
    ending_row, owner = ending_row[is_live], owner[is_live]
    if len(raw.action):
        raw_row = np.flatnonzero(raw.reward != -np.inf)[ending_row - part.idle.searchsorted(owner)]
    else:
        raw_row = raw.first_row[owner] + part.action[ending_row]
    begin, stop = raw.first_entry[raw_row], raw.first_entry[raw_row + 1]
    entry = runs(begin, stop)
    place = np.arange(len(ending_row)).repeat(stop - begin)
    chance = raw.probability[entry].clip(min=0)
    chance /= np.bincount(place, chance)[place]

    successor = raw.successor[entry] - first
    is_own = (successor >= 0) & (successor < len(part.ended))
    flag = raw.flag[entry] if len(raw.flag) else np.uint8(UNFLAGGED)
    is_stated = (flag == TERMINATES) | (is_own & survey.is_idle.take(successor, mode="clip"))
    is_inferred = ~is_stated & (flag == UNFLAGGED) & is_own & survey.stays.take(successor, mode="clip")
    ends = (is_stated | is_inferred) & (chance > 0)

    row = ending_row[place[ends]].astype(Index)
    state = raw.successor[entry[ends]].astype(Index)
    pays = inferred_pays(rows, row, state, chance[ends]) if entry_reward is None else entry_reward[entry[ends]]
    inferred = Inferred(is_inferred[ends], _absorbing(raw, survey) & part.ended)
    has_inferred = inferred.endings.any() or inferred.absorbing.any()
    return replace(part, endings=Endings(row, state, chance[ends], pays), inferred=inferred if has_inferred else None)


def _absorbing(raw: Raw, survey: _Survey) -> Array:
    """The states that stay put and have no flags. The outcomes of a state that `stays` all have the same flag."""
    absorbing = survey.stays & ~survey.is_idle
    if len(raw.flag):
        absorbing[absorbing] = raw.flag[raw.first_entry[raw.first_row[:-1][absorbing]]] == UNFLAGGED
    return absorbing


def _bad_reward(reward: float) -> str:
    return f"the reward is {reward}; it must be a number no larger in size than {MAX_REWARD:g}"


def _fault(raw: Raw, row: int, labels: Labels) -> str:
    entries = slice(raw.first_entry[row], raw.first_entry[row + 1])
    for successor, probability in zip(raw.successor[entries], raw.probability[entries], strict=True):
        if not 0 <= successor < len(labels.states):
            return f"next state {successor} is out of range; {labels.states}"
        if not BELOW_ZERO <= probability < np.inf:
            return f"the probability of next {labels.states.name(successor)} is {probability}"
    if abs(raw.probability[entries].sum() - 1) <= ROW_SUM_TOLERANCE and not abs(raw.reward[row]) <= MAX_REWARD:
        return _bad_reward(raw.reward[row])
    return f"the probabilities add up to {raw.probability[entries].sum():.10g}, not 1"


@helper
def _flag(raw: Raw, entry: int) -> int:
    return raw.flag[unsigned(entry)] if len(raw.flag) else UNFLAGGED


@helper
def _stays(raw: Raw, row: int, state: int, first_entry: int) -> bool:
    """Whether the row leads only to `state`, under the flag that the state's `first_entry` has."""
    for entry in range(raw.first_entry[row], raw.first_entry[row + 1]):
        if raw.probability[entry] > 0 and (
            raw.successor[entry] != state or _flag(raw, entry) != _flag(raw, first_entry)
        ):
            return False
    return True


@kernel
def _survey(raw: Raw, first: int, survey: _Survey, first_row: Array) -> None:
    """Counts each state's actions, and marks the states that stay put and those that have no action."""
    n_rows = 0
    for state in range(len(survey.stays)):
        before = n_rows
        for row in range(raw.first_row[state], raw.first_row[state + 1]):
            n_rows += raw.reward[unsigned(row)] != -np.inf
        stays = True
        first_entry = raw.first_entry[raw.first_row[state]]
        for row in range(raw.first_row[state], raw.first_row[state + 1]):
            reward = raw.reward[unsigned(row)]
            if reward != -np.inf and (reward != 0 or not _stays(raw, row, first + state, first_entry)):
                stays = False
                break
        if n_rows == before:
            survey.is_idle[state] = True
            n_rows += 1
        survey.stays[state] = stays
        first_row[state + 1] = n_rows


@kernel
def _compact(
    raw: Raw,
    first: int,
    total: int,
    survey: _Survey,
    any_stays: bool,
    rows: Rows,
    action: Array,
    states: tuple[int, int],
) -> tuple[int, tuple[int, int], int, int]:
    """Fills `rows` for a share of the states, leaving out unavailable actions, endings and impossible moves.

    Returns the first faulty raw row or -1, the share, and where its entries begin and stop.
    """
    begin = size = signed(raw.first_entry[raw.first_row[states[0]]])
    row = signed(rows.first_row[states[0]])
    for state in range(states[0], states[1]):
        first_raw_row = raw.first_row[unsigned(state)]
        for raw_row in range(first_raw_row, raw.first_row[unsigned(state + 1)]):
            taken = raw.action[unsigned(raw_row)] if len(raw.action) else raw_row - first_raw_row
            reward = raw.reward[unsigned(raw_row)]
            if reward == -np.inf:
                continue
            row_start, mass, valid, ends = size, 0.0, abs(reward) <= MAX_REWARD, False
            for entry in range(raw.first_entry[unsigned(raw_row)], raw.first_entry[unsigned(raw_row + 1)]):
                successor, probability = signed(raw.successor[unsigned(entry)]), raw.probability[unsigned(entry)]
                mass += probability if probability > 0 else 0.0
                valid &= (probability >= BELOW_ZERO) & (successor >= 0) & (successor < total)
                flag = _flag(raw, entry)
                stops = flag == TERMINATES
                own = unsigned(successor - first)
                if any_stays and first <= successor < first + len(survey.stays) and survey.stays[own] and not stops:
                    stops = flag == UNFLAGGED or survey.is_idle[own]
                    if probability > 0 and not stops:
                        survey.goes_on[own] = True
                ends |= stops & (probability > 0)
                if probability > 0 and not stops:
                    rows.successor[unsigned(size)], rows.probability[unsigned(size)] = successor, probability
                    size += 1
            if not (valid and abs(mass - 1) <= ROW_SUM_TOLERANCE):
                return raw_row, states, 0, 0
            if abs(mass - 1) > 2 * EPSILON:
                for kept in range(row_start, size):
                    rows.probability[unsigned(kept)] /= mass
            rows.reward[unsigned(row)], rows.ends[unsigned(row)], action[unsigned(row)] = reward, ends, taken
            row += 1
            rows.first_entry[unsigned(row)] = size
        if row < rows.first_row[unsigned(state + 1)]:  # it had no action
            rows.reward[unsigned(row)], rows.ends[unsigned(row)], action[unsigned(row)] = 0.0, True, 0
            row += 1
            rows.first_entry[unsigned(row)] = size
    return -1, states, begin, size
