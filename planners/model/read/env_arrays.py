"""Reads an env that gives its model as arrays, a range of states at a time, and so need not build `P`.

`env.transition_arrays(states)` gives the arguments of `Transitions.from_counts`. Such an env may also have
`n_afterstates`, which are numbered after its `nS` states. It may offer `transition_table(states)` too, which gives the
fields of `Ways`, or None where the model does not have that form.
"""

import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ...runtime.threads import ahead
from ..dynamics import Dynamics
from ..labels import Labels
from ..transitions import Transitions
from .build import dynamics_from_transitions
from .join import join
from .ways import Ways, dynamics_from_ways

_STATES_AT_ONCE = 2**14  # keeps the temporaries small


def has_arrays(env: Any) -> bool:
    """Whether the env can give its model without building `P`."""
    return hasattr(env, "transition_arrays") and env.transition_arrays(range(0)) is not None


def bands(env: Any, n_bands: int) -> Array:
    """The bounds of so many even bands of the env's states. The last band has the afterstates too."""
    bounds = env.nS * np.arange(n_bands + 1) // n_bands
    bounds[-1] = _size(env)
    return bounds


def dynamics_from_arrays(env: Any, band: range | None = None) -> Dynamics:
    """The dynamics of one of the env's `bands`, or by default of the whole env."""
    size = _size(env)
    if band is None:
        band = range(size)
    states = range(band.start, min(band.stop, env.nS))
    afterstates = range(max(band.start, env.nS), band.stop)
    chunks = _chunks(states)
    if afterstates:
        chunks.append(afterstates)

    dynamics = _from_table(env, band) if size == env.nS else None
    if dynamics is None:
        dynamics = _from_chunks(env, chunks, len(afterstates), is_whole=len(band) == size)
    if not dynamics.reward_error.terms or len(band) < size:
        return dynamics
    # Keeping the transitions would double a large model's memory, and few need them. The copy keeps later edits out.
    return replace(dynamics, listed=partial(_all_transitions, copy.copy(env), chunks))


def _from_table(env: Any, states: range) -> Dynamics | None:
    table = env.transition_table(states) if hasattr(env, "transition_table") else None
    if table is None:
        return None
    return dynamics_from_ways(Ways(*table), states.start, env.nS)


def _from_chunks(env: Any, chunks: list[range], n_afterstates: int, is_whole: bool) -> Dynamics:
    arrays = ahead(env.transition_arrays, chunks)
    parts = (_read_chunk(each, chunk, _size(env)) for chunk, each in zip(chunks, arrays, strict=True))
    if len(chunks) == 1:
        return next(parts)
    dynamics = join(parts, len(chunks)).with_afterstates(n_afterstates)
    if not is_whole:
        return dynamics
    # No chunk could tell in which states of the others the episode is over.
    return dynamics.ending_at(dynamics.padded(dynamics.ended, False))


def _size(env: Any) -> int:
    """The number of the states and the afterstates together."""
    return env.nS + getattr(env, "n_afterstates", 0)


def _chunks(states: range) -> list[range]:
    """There is always at least one, which may be empty."""
    if not states:
        return [states]
    return [states[first : first + _STATES_AT_ONCE] for first in range(0, len(states), _STATES_AT_ONCE)]


def _read_chunk(arrays: tuple[Array, ...], chunk: range, size: int) -> Dynamics:
    counts, *columns = arrays
    labels = Labels.numbered(size, counts.shape[1])
    return dynamics_from_transitions(Transitions.from_counts(counts, *columns), labels, chunk.start)


def _all_transitions(env: Any, chunks: list[range]) -> Transitions:
    by_chunk = [env.transition_arrays(chunk) for chunk in chunks]
    columns = [np.concatenate(pieces) for pieces in zip(*by_chunk, strict=True)]
    return Transitions.from_counts(*columns)
