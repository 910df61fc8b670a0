"""The compiled step of many copies of one world, each with a random stream of its own."""

from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..tiles.tileset import GOES_ON, SUCCEEDS
from .table import Table
from .world import World

# SplitMix64 (Steele, Lea & Flood 2014): each copy's random stream is a single word.
INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)

# Each array that is passed to compiled code costs time, so arrays of one type are the rows of one.
STATE, STEPS, STREAM = range(3)
"""The rows of `copies`."""
AFTER_RESET, BEFORE_RESET = range(2)
"""The rows of `reached`."""
TERMINATED, TRUNCATED, SUCCEEDED, ENDED = range(4)
"""The rows of `flags`."""
OVER = -1
"""The step count of a copy whose episode has ended: its next step is a reset, and brings that to 0."""


class BatchTable(NamedTuple):
    """The first arguments of `step_all`, which never change."""

    successor: Array
    reward: Array
    ending: Array
    pattern: Array
    thresholds: Array  # the table's chances, summed up to each branch
    ways: Array
    starts: Array
    start_thresholds: Array
    first_restart: Array
    restarts: Array
    restart_endings: Array


def batch_table_of(world: World, table: Table) -> BatchTable:
    cumulative = table.chance.cumsum(axis=2)
    return BatchTable(
        successor=table.successor,
        reward=table.reward,
        ending=table.ending,
        pattern=table.pattern,
        thresholds=cumulative / cumulative[:, :, -1:],
        ways=table.way,
        starts=world.starts.state,
        start_thresholds=world.starts.cumulative,
        first_restart=world.restarts.first,
        restarts=world.restarts.state,
        restart_endings=world.restarts.ending,
    )


def streams_for(seeds: list[int]) -> Array:
    """The first word of the stream for each seed. Neighbouring seeds are set far apart."""
    return np.array([seed % 2**64 for seed in seeds], np.uint64) * _MIX_1


def uniform(word: Any) -> Any:
    """The number from 0 up to 1 that a stream gives at this word."""
    word = (word ^ (word >> np.uint64(30))) * _MIX_1
    word = (word ^ (word >> np.uint64(27))) * _MIX_2
    word = word ^ (word >> np.uint64(31))
    return (word >> np.uint64(11)) * 2.0**-53


def step_all(
    successor: Array,
    reward: Array,
    ending: Array,
    pattern: Array,
    thresholds: Array,
    ways: Array,
    starts: Array,
    start_thresholds: Array,
    first_restart: Array,
    restarts: Array,
    restart_endings: Array,
    limit: int,
    time_limit: int,
    same_step: bool,
    copies: Array,
    actions: Array,
    reached: Array,
    rewards: Array,
    flags: Array,
) -> int:
    """Steps the `copies`, and fills `reached`, `rewards` and `flags`.

    Returns how many episodes ended; or -1, with nothing changed, if an action is out of range. `limit` truncates an
    episode that goes on, and `time_limit` even one that ends on that step, as Gymnasium's TimeLimit does.
    """
    n_copies = len(actions)
    has_a_bad_action = False
    for i in range(n_copies):
        has_a_bad_action |= (actions[i] < 0) | (actions[i] >= len(ways))
    if has_a_bad_action:
        return -1

    # In a loop of their own, the draws use the processor's vector unit. They borrow the room of the rewards.
    streams = copies[STREAM].view(np.uint64)
    for i in range(n_copies):
        streams[i] += INCREMENT
        rewards[i] = uniform(streams[i])

    unsigned = np.uint64  # as an index, it spares numba's test for one below 0
    n_ended = 0
    for i in range(n_copies):
        state = unsigned(copies[STATE, i])
        action = unsigned(actions[i])
        steps = copies[STEPS, i] + 1
        draw = rewards[i]
        branch = 0
        for threshold in range(thresholds.shape[2] - 1):
            branch += draw >= thresholds[pattern[state], action, threshold]
        way = unsigned(ways[action, unsigned(branch)])
        target = np.int64(successor[state, way])
        paid = reward[state, way]
        ends = ending[state, way]

        after_reset = target
        terminated = False
        truncated = False
        succeeded = False
        if ends != GOES_ON or steps == 0 or steps >= limit or target < 0:  # one test spares most steps the rest
            if target < 0:
                scene = -1 - target
                restart = first_restart[scene]
                n_restarts = first_restart[scene + 1] - restart
                if n_restarts > 1:
                    streams[i] += INCREMENT
                    restart += int(uniform(streams[i]) * n_restarts)
                target = restarts[restart]
                ends = restart_endings[restart]
                after_reset = target

            was_over = steps == 0
            if was_over:  # this step is only a reset
                paid = 0.0
            else:
                terminated = ends != GOES_ON
                succeeded = ends == SUCCEEDS
                truncated = steps >= (time_limit if terminated else limit)

            if was_over or (same_step and (terminated or truncated)):
                streams[i] += INCREMENT
                after_reset = starts[np.searchsorted(start_thresholds, uniform(streams[i]), side="right")]
                steps = 0
            elif terminated or truncated:
                steps = OVER
            n_ended += terminated or truncated

        copies[STATE, i] = after_reset
        copies[STEPS, i] = steps
        reached[AFTER_RESET, i] = after_reset
        reached[BEFORE_RESET, i] = target
        rewards[i] = paid
        flags[TERMINATED, i] = terminated
        flags[TRUNCATED, i] = truncated
        flags[SUCCEEDED, i] = succeeded
        flags[ENDED, i] = terminated or truncated
    return n_ended
