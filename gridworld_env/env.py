"""The Gymnasium environment."""

from __future__ import annotations

import inspect
import operator
from bisect import bisect_right
from functools import cached_property
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from . import checks
from .arrays import Array
from .model import Model, Transitions, as_dict, count_junctions, junctions, transitions
from .moves import arrow_keys
from .observations import make_encoder
from .presets import with_preset
from .rendering import Rendering
from .routes import Route, bump_chances, find_route, why_no_route
from .starts import OPTIONS, draw_starts
from .table import Table, whole_table
from .tileset import GOES_ON, SUCCEEDS
from .world import World


class GridWorldEnv(Rendering, gym.Env[Any, Any]):
    """A grid world with a known model. It is what `gym.make("GridWorld-v0", ...)` returns.

    In a map, `.` is floor, `#` a wall, `S` a start, `G` a goal, `X` a pit, `C` a cliff, `K` a key, `D` its door and `$`
    a coin. Positions are (row, col) from the top left, or `Metres` on a map with a scale. Arguments are keywords.

    Args:
        preset: A name from `PRESETS`. Other arguments override its own.
        layout: The map, as rows of text, lists, or a 2-D array of 0 for floor and 1 for wall.
        map_file: A table of cells, a Moving AI map, a ROS `.yaml` file or an image.
        shape: (rows, columns) of an empty map, with the start at the bottom left and the goal at the top right.
        random_layout: Layouts of one shape, of which each episode draws one.
        walls: Further walls: positions, a mask, or a map file such as a keep-out mask.
        start: A position or a list of them, in place of the map's own.
        goal: Likewise.
        random_goal: Positions, or True for any floor cell, of which each episode draws one.
        unknown: What a ROS map's unknown cells are, and for a radius, what lies beyond any map: "wall" or "free".
        threshold: The grey level below which an image is wall.
        resolution: The width of a cell in metres, for a map that has no YAML file.
        origin: The (x, y) or (x, y, yaw) of that map's lower-left corner; by default (0, 0).
        radius: Walls, hazards and the edge grow by this much, in metres on a map with a scale and otherwise in cells.
        clearance: A step costs more within this distance beyond the radius.
        speed: Each cell's share of full speed, as an array or a nav2 speed mask. A step costs its inverse.
        cell_size: Plan on coarser cells of this size. Positions stay in the map's own cells.
        objective: "route" makes the best policy the least likely to fall, and then the shortest. "auto" is "route" on a
            real map.
        step_reward: What an ordinary move pays.
        goal_reward: What entering a goal pays, or None for the same as a step. "auto" is 100, or None for a route.
        pit_reward: What entering a pit or a cliff pays. "auto" is -100, or a million steps for a route.
        coin_reward: What collecting a coin pays, or None for the same as a step. "auto" is 10, or None for a route.
        bump_reward: What a move into a wall pays; by default the same as a step.
        costs: A 2-D array or a file of one. A step into a cell pays minus its cost, and inf is a wall. Alone, it
            gives the map its shape.
        moves: The actions in order: 4, 8, a string such as "UDLR", or a list that may hold "UL" and "STAY".
        heading: The agent faces a way, and its actions are turn left, turn right and forward.
        diagonal_cost: How many steps a diagonal one pays for.
        corner_cutting: Whether a diagonal move may pass a wall's corner.
        slip: The chance of going at right angles to a move, or the chances (left, right, back).
        wind: An upward push for each column.
        tiles: Your own letters: from each to a `Tile`, a dict of its fields, or a word such as "wall".
        gamma: The discount that planners use by default. "auto" is 0.99, or 1 for routes and most real maps.
        observation: "index", "coords", "onehot", "image" or "view".
        view_radius: How far a view reaches; by default 2.
        max_steps: When to truncate, or None for never. "auto" is 10 for each open cell, and at least 1000.
        render_mode: "ansi", "rgb_array" or "human".

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> env = gym.make("GridWorld-v0", layout=["S..G", ".#X."], slip=0.2)
        >>> env.nS, env.nA, env.P[2][3][0]
        (8, 4, (0.8, 3, 100.0, True))
    """

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        *,
        preset: str | None = None,
        observation: str = "index",
        view_radius: int | None = None,
        max_steps: int | Literal["auto"] | None = "auto",
        render_mode: str | None = None,
        **world: Any,
    ) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise ValueError(f"render_mode must be ansi, rgb_array or human, not {render_mode!r}")
        known = inspect.signature(GridWorldEnv).parameters
        for name in sorted(world.keys() - known):  # TorchRL retries on Python's own wording
            raise TypeError(f"GridWorld got an unexpected keyword argument {name!r}; it takes {', '.join(known)}")
        self.render_mode = render_mode
        self.world = World(**with_preset(preset, world))
        checks.none_overridden(world, self.world.tileset.tiles)
        self.shape, self.moves, self.gamma = self.world.shape, self.world.moves, self.world.gamma
        self.nS, self.nA = self.world.n_states, len(self.moves)
        self.default_max_steps = None
        if max_steps == "auto":
            max_steps = self.default_max_steps = max(1000, 10 * self.world.n_open_cells)
        self.max_steps = None if max_steps is None else checks.count("max_steps", max_steps)
        self._observe = make_encoder(self.world, observation, view_radius)
        self._observes_index = observation == "index"
        self.observation_space = self._observe.space
        self.action_space = gym.spaces.Discrete(self.nA)
        self._state = self._first_state = self.world.starts.state.item(0)
        self._last_before_exit = self.world.space.exit
        self._steps: int | None = None
        self._P: Model | None = None
        self._start_distribution: Array | None = None
        self._lookup: tuple[Any, ...] | None = None
        self._draws: list[float] = []

    # The model

    @property
    def P(self) -> Model:
        """`P[s][a]` lists `(probability, next_state, reward, terminated)`. Edits to it change the world."""
        if self._P is None:
            self._P = as_dict(self.world)
        return self._P

    @P.setter
    def P(self, model: Model) -> None:
        self._P = model

    def transition_arrays(self, states: range) -> Transitions | None:
        """Part of `P` as arrays, without building it; None once `P` is out, since it may have been edited."""
        if self._P is not None:
            return None
        if states and states.start >= self.nS:
            return junctions(self.world)
        return transitions(self.world, states, self.n_afterstates > 0)

    @cached_property
    def n_afterstates(self) -> int:
        """How many states `transition_arrays` has beyond `nS`. They take no time, and lead to a random start."""
        return count_junctions(self.world)

    @property
    def action_names(self) -> tuple[str, ...]:
        """The same as `moves`. The planners match a policy's actions to these."""
        return self.moves

    @property
    def table(self) -> Table:
        """The compact form of the model that `step` reads."""
        return whole_table(self.world)

    @property
    def initial_state_distrib(self) -> Array:
        """The chance of starting in each state. Edits to it change where `reset` starts."""
        if self._start_distribution is None:
            self._start_distribution = self.world.starts.distribution(self.nS)
        return self._start_distribution

    @initial_state_distrib.setter
    def initial_state_distrib(self, chances: Any) -> None:
        self._start_distribution = np.array(chances, np.float64)

    def start_chances(self) -> Array:
        """The same, only to be read. Once `initial_state_distrib` is out, each `reset` must search it for edits."""
        if self._start_distribution is None:
            return self.world.starts.distribution(self.nS)
        return self._start_distribution

    @property
    def s(self) -> int:
        """The current state."""
        return self._state

    @s.setter
    def s(self, state: int) -> None:
        self._state = self._checked_state(state)

    # Playing

    @gym.Env.np_random.setter  # type: ignore[attr-defined, untyped-decorator]
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._draws = generator, -1, []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts an episode.

        Args:
            seed: Makes this episode and the following ones repeatable.
            options: "start" is a position for this episode. "goal" and "layout" choose among the random ones.

        Returns:
            The observation, and an info dict.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> env = gym.make("GridWorld-v0", observation="coords")
            >>> env.reset(options={"start": (0, 1)})[0].tolist()
            [0, 1]
        """
        is_chosen = options is not None and any(
            checks.reset_options(options, *OPTIONS).get(name) is not None for name in OPTIONS
        )
        if seed is not None:
            super().reset(seed=seed)
            self._draws = []
        draw = (self._draws or self._draw_more()).pop()
        if is_chosen:
            self._state = draw_starts(self.world.space, options or {}, np.array([draw])).item()
        elif self._start_distribution is not None:
            self._state = self._draw_start(self._start_distribution, draw)
        else:
            starts = self.world.starts
            self._state = starts.state.item(bisect_right(starts.cumulative.data, draw))
        self._steps, self._first_state = 0, self._state
        if self._trail is not None:
            self._trail = [self._state]
        return self._show(), {"is_success": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Takes an action.

        Args:
            action: Its place in `moves`.

        Returns:
            The observation, the reward, `terminated`, `truncated`, and an info dict with "is_success".

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> env = gym.make("GridWorld-v0", layout=["SG"])
            >>> _ = env.reset()
            >>> env.step(3)
            (1, 100.0, True, False, {'is_success': True})
        """
        if self._steps is None:
            raise gym.error.ResetNeeded("call env.reset() before env.step()")
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self.nA:
            raise ValueError(f"an action must be a whole number from 0 to {self.nA - 1}, not {action!r}")

        state = self._state
        draw = (self._draws or self._draw_more()).pop()
        if self._P is None:
            successors, rewards, endings, pattern, branches, width = self._lookup or self._make_lookup()
            for chance, way in branches[pattern[state]][index]:  # noqa: B007
                draw -= chance
                if draw < 0:
                    break
            at = state * width + way
            successor, reward, ending = successors[at], rewards[at], endings[at]
            if successor < 0:
                successor, ending = self._restart(-1 - successor, 1 + draw / chance)
        else:
            successor, reward, ending = self._sample_P(self._P, index, draw)

        self._state, terminated = successor, ending != GOES_ON
        if terminated and successor != state:
            self._last_before_exit = state
        self._steps += 1
        truncated = self.max_steps is not None and self._steps >= self.max_steps and not terminated
        if truncated and self.max_steps == self.default_max_steps:
            truncated = not self._has_a_time_limit_wrapper()
        if self._trail is not None:
            self._trail.append(successor)
        plain = self._observes_index and self.render_mode != "human"
        return successor if plain else self._show(), reward, terminated, truncated, {"is_success": ending == SUCCEEDS}

    def observations(self, states: Any = None) -> Array:
        """What the agent would see in each state, so that one call to a network gives the agent's whole policy.

        Args:
            states: The states; by default all, up to 4 GiB.

        Returns:
            (states, ...), in the shape of one observation.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> env = gym.make("GridWorld-v0", observation="coords")
            >>> env.observations().shape
            (16, 2)
        """
        if states is None:
            return self._observe.all()
        return self._observe(self._checked_states(states if isinstance(states, np.ndarray) else list(states)))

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
        state = self._first_state
        if start is not None:
            space = self.world.space
            layer = self._layer(None)
            board = space.boards[space.parts(layer // space.n_headings)[0]]
            board.open_cells("start", start)
            state = layer * space.n_cells + board.frame.cell("start", start)
        found = self._route(solution, state)
        if found is None:
            raise ValueError(why_no_route(self.world, state))
        return found.states

    def _route(self, solution: Any, start: int) -> Route | None:
        self._check_unedited()
        return find_route(self.world, solution, start)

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
        self._check_unedited()
        return bump_chances(self.world, policy)

    def _check_unedited(self) -> None:
        if self._P is not None and as_dict(self.world) != self._P:
            raise ValueError("P has been edited, so the map no longer says where a move leads; take a rollout's states")

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """The keys of `gymnasium.utils.play.play`: arrows, two at once for a diagonal, and the space bar to stay."""
        return {arrow_keys(move): action for action, move in enumerate(self.moves)}

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what is quick to rebuild and far larger than the map."""
        state = vars(self) | {"_lookup": None}
        if self._start_distribution is not None and np.array_equal(
            self._start_distribution, self.world.starts.distribution(self.nS)
        ):
            state["_start_distribution"] = None
        return state

    def _has_a_time_limit_wrapper(self) -> bool:
        """`gym.make` never tells an env of `max_episode_steps`, so its TimeLimit shows only among the callers."""
        frame = inspect.currentframe()
        while frame is not None:
            caller = frame.f_locals.get("self") if frame.f_code.co_name == "step" else None
            if isinstance(caller, gym.wrappers.TimeLimit) and caller.unwrapped is self:
                return True
            frame = frame.f_back
        return False

    def _draw_more(self) -> list[float]:
        """A call to the generator costs a third of a step, so its numbers are taken in batches."""
        self._draws = self.np_random.random(64).tolist()
        return self._draws

    def _show(self) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._observe.one(self._state)

    def _make_lookup(self) -> tuple[Any, ...]:
        """The table as memoryviews and lists, which give Python numbers far faster than arrays do."""
        table = self.table
        branches = [
            [
                [(chance, way) for chance, way in zip(*row, strict=True) if chance > 0]
                for row in zip(pattern, table.way.tolist(), strict=True)
            ]
            for pattern in table.chance.tolist()
        ]
        self._lookup = (*(array.reshape(-1).data for array in table[:4]), branches, table.successor.shape[1])
        return self._lookup

    def _restart(self, scene: int, draw: float) -> tuple[int, int]:
        first, states, endings = self.world.restarts
        begin, stop = first[scene : scene + 2].tolist()
        at = min(begin + int(draw * (stop - begin)), stop - 1)
        return states.item(at), endings.item(at)

    def _sample_P(self, model: Model, action: int, draw: float) -> tuple[int, float, int]:
        try:
            outcomes = model[self._state][action]
        except LookupError:
            outcomes = []
        chosen, total = None, 0.0
        for outcome in outcomes:
            if total <= draw and outcome[0] > 0:
                chosen = outcome
            total += outcome[0]
        if chosen is None or not abs(total - 1) <= 1e-6:
            raise ValueError(f"the probabilities of P[{self._state}][{action}] add up to {total}, not 1")
        successor, space = self._checked_state(chosen[1]), self.world.space
        last = self._state if successor == space.exit else successor  # P says nothing of success, so the map must
        succeeds = chosen[3] and last != space.exit and self.world.tileset.goals.item(space.code_at(last))
        return successor, float(chosen[2]), SUCCEEDS if succeeds else int(bool(chosen[3]))

    def _draw_start(self, chances: Array, draw: float) -> int:
        cumulative = chances.cumsum()
        if chances.shape != (self.nS,) or not (chances.min() >= 0 and abs(cumulative[-1] - 1) <= 1e-6):
            raise ValueError(f"initial_state_distrib must be {self.nS} probabilities that add up to 1")
        return int(cumulative.searchsorted(draw * cumulative[-1], side="right"))


def _with_the_worlds_arguments(init: Any) -> None:
    """`**world` keeps only what was given, which must override a preset. `help` should list its names even so."""
    own = inspect.signature(init)
    this, preset, *others, _ = own.parameters.values()
    init.__signature__ = own.replace(parameters=[this, preset, *inspect.signature(World).parameters.values(), *others])


_with_the_worlds_arguments(GridWorldEnv.__init__)
