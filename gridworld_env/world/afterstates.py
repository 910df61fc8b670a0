"""Afterstates, which keep the planners' model small where many cliffs lead to many starts.

An afterstate takes no time, and leads to a random start. There is one for each scene, numbered after the real states.
Every move into a cliff then has a single entry, for the afterstate, in place of an entry for each start.
"""

import numpy as np

from ..maps.board import RESTART
from ..tiles.tileset import GOES_ON
from .starts import scene_of_restart
from .transitions import Transitions, branches_of, transitions_of
from .world import World

_MOST_LISTED_RESTARTS = 2**15


def count_afterstates(world: World) -> int:
    """One for each scene, if listing the starts for every cliff would outgrow the world, and otherwise 0.

    Small worlds list them, so that sweeps in place match a loop over `P`.
    """
    space = world.space
    n_listed = 0
    for layout, board in enumerate(space.boards):
        cliff_codes = [world.tileset.codes[letter] for letter, landing in board.landings.items() if landing == RESTART]
        if cliff_codes:
            n_cliffs = int(np.isin(board.cells, cliff_codes).sum())
            n_listed += space.count_layers(layout) * n_cliffs * (len(board.starts) - 1)
    if n_listed > max(_MOST_LISTED_RESTARTS, world.n_states):
        return space.n_scenes
    return 0


def transition_arrays(world: World, states: range, n_afterstates: int) -> Transitions:
    """The transitions of a range of real states; or for a range beyond those, of all the afterstates."""
    if states and states.start >= world.n_states:
        return _from_afterstates(world)
    if n_afterstates == 0:
        return transitions_of(world, states)
    branches = branches_of(world, states)
    is_restart = branches.next_state < 0
    afterstates = world.n_states + scene_of_restart(branches.next_state)
    np.copyto(branches.next_state, afterstates, where=is_restart)
    return branches


def _from_afterstates(world: World) -> Transitions:
    """Each has only its first action."""
    restarts = world.restarts
    n_starts = np.diff(restarts.first)
    counts = np.zeros((len(n_starts), world.n_actions), int)
    counts[:, 0] = n_starts
    return Transitions(
        counts=counts,
        probability=(1 / n_starts).repeat(n_starts),
        next_state=restarts.state.astype(np.int32),
        reward=np.zeros(len(restarts.state)),
        terminated=restarts.ending != GOES_ON,
    )
