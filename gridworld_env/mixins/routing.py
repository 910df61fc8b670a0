"""The env's methods that say where a policy leads."""

from typing import Any

from ..base import checks
from ..base.arrays import Array
from ..routes.bumps import bump_chances
from ..routes.route import find_route, why_no_route
from ..routes.searches import Route
from ..routes.waypoints import waypoints_of
from ..world.labelled import read_path
from .coordinates import Coordinates
from .model import Model


class Routing(Coordinates, Model):
    def route(self, solution: Any, start: Any = None) -> list[int]:
        """The states that a policy passes through if no move slips, from the start to a goal.

        Of several routes that are equally short, it is one with the fewest turns. Where the policy arrives only by
        slipping, it is the likeliest path on which it does.

        Args:
            solution: A planner's result, or (S,) actions.
            start: A position; by default where the episode started.

        Raises:
            ValueError: The start is in a wall, or there is no such route. The message says why.

        Examples:
            >>> import gymnasium as gym, gridworld_env, planners
            >>> env = gym.make("GridWorld-v0", shape=(9, 9), objective="route", slip=0.1, moves=8)
            >>> env.waypoints(env.route(planners.solve(env))).tolist()
            [[8, 0], [0, 8]]
        """
        state = self._first_state if start is None else self._start_at(start)
        found = self._route(solution, state)
        if found is None:
            raise ValueError(why_no_route(self.world, self.table, state))
        return found.path

    def waypoints(self, states: Any, smooth: bool = False) -> Array:
        """The corners of a path: its ends, and the cells where it changes direction.

        Args:
            states: The states along the path, or an `Episode`.
            smooth: Join them by few straight legs at any angle. No leg touches a wall or a hazard, comes within the
                radius of one, or costs more than the piece that it replaces.

        Returns:
            (n, 2): x and y in metres on a map with a scale, and otherwise the map's own rows and columns.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> env = gym.make("GridWorld-v0", shape=(4, 4))
            >>> env.waypoints([12, 8, 4, 0, 1, 2, 3]).tolist()
            [[3, 0], [0, 0], [0, 3]]
            >>> env.waypoints([12, 8, 4, 0, 1, 2, 3], smooth=True).tolist()
            [[3, 0], [0, 3]]
        """
        return waypoints_of(self.world, read_path(self.world, states), checks.flag("smooth", smooth))

    def bump_chances(self, policy: Any) -> Array:
        """For each state, the chance that the policy's step tries to move, and ends where it began.

        Args:
            policy: A planner's result, (S,) actions or (S, A) probabilities.

        Returns:
            (S,). Weighted by the `visits` of `planners.outcomes`, they add up to the expected number of bumps.

        Examples:
            >>> import gymnasium as gym, gridworld_env, planners
            >>> env = gym.make("GridWorld-v0", layout=["S.G"], slip=0.2)
            >>> solution = planners.solve(env)
            >>> round(float(planners.outcomes(env, solution).visits @ env.bump_chances(solution)), 6)
            0.5
        """
        self._check_P_is_unedited()
        return bump_chances(self.world, self.table, policy)

    def _route(self, solution: Any, start: int) -> Route | None:
        self._check_P_is_unedited()
        return find_route(self.world, self.table, solution, start)

    def _start_at(self, position: Any) -> int:
        """The state at one position in the episode's first layer. A wall is refused, as by `reset`."""
        layer = self._first_layer()
        board = self.world.space.board_of(layer)
        board.open_cells("start", position)
        return int(self.world.space.state_at(layer, board.frame.cell("start", position)))
