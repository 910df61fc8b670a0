"""The Gymnasium environment: making it, `reset` and `step`. Its other methods are in `mixins/`."""

import inspect
import operator
from bisect import bisect_right
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from .base import checks
from .base.arrays import Array
from .base.moves import arrow_keys
from .mixins.rendering import Rendering
from .mixins.routing import Routing
from .observations.kinds import make_encoder
from .tiles.tileset import ENDS, GOES_ON, SUCCEEDS
from .world.arguments import Arguments
from .world.config import refuse_overridden, resolve
from .world.p_table import PTable
from .world.sampling import StepTable, draw_entry, draw_restart, step_table_of
from .world.starts import OPTIONS, draw_starts
from .world.table import LazyTable
from .world.world import build_world

_DRAWS_AT_ONCE = 64


class GridWorldEnv(Rendering, Routing, gym.Env[Any, Any]):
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
        _refuse_unknown_arguments(world)
        self.render_mode = render_mode
        self.world = build_world(resolve(preset, world))
        refuse_overridden(world, self.world.tileset.tiles)
        self.shape = self.world.shape
        self.moves = self.world.moves
        self.gamma = self.world.gamma
        self.nS = self.world.n_states
        self.nA = self.world.n_actions

        self.default_max_steps = None
        if max_steps == "auto":
            self.default_max_steps = max(1000, 10 * self.world.n_open_cells)
            max_steps = self.default_max_steps
        self.max_steps = None if max_steps is None else checks.count("max_steps", max_steps)

        self._observe = make_encoder(self.world.space, observation, view_radius)
        self._observes_index = observation == "index"
        self.observation_space = self._observe.space
        self.action_space = gym.spaces.Discrete(self.nA)

        # The forms of the model, each built on first use.
        self._table = LazyTable(self.world)
        self._step_table: StepTable | None = None
        self._P = None
        self._start_distribution = None

        # The episode.
        self._state = self.world.starts.state.item(0)
        self._first_state = self._state
        self._last_before_exit = self.world.space.exit
        self._steps: int | None = None  # until the first reset
        self._draws: list[float] = []

    @property
    def action_names(self) -> tuple[str, ...]:
        """The same as `moves`. The planners match a policy's actions to these."""
        return self.moves

    @property
    def s(self) -> int:
        """The current state."""
        return self._state

    @s.setter
    def s(self, state: int) -> None:
        self._state = self._checked_state(state)

    @gym.Env.np_random.setter  # type: ignore[attr-defined, untyped-decorator]
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for an unknown seed
        self._draws = []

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
        is_chosen = options is not None and _chooses_a_start(options)
        if seed is not None:
            super().reset(seed=seed)
            self._draws = []
        if not self._draws:
            self._draw_more()
        draw = self._draws.pop()

        if is_chosen:
            self._state = draw_starts(self.world.space, options or {}, np.array([draw])).item()
        elif self._start_distribution is not None:
            self._state = self._draw_start(self._start_distribution, draw)
        else:  # as `starts.draw` does, in a fraction of the time
            starts = self.world.starts
            self._state = starts.state.item(bisect_right(starts.cumulative.data, draw))
        self._first_state = self._state
        self._steps = 0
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
        # The usual path makes no calls of its own, since each would add a tenth to its time.
        if self._steps is None:
            raise gym.error.ResetNeeded("call env.reset() before env.step()")
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self.nA:
            raise ValueError(f"an action must be a whole number from 0 to {self.nA - 1}, not {action!r}")

        state = self._state
        if not self._draws:
            self._draw_more()
        draw = self._draws.pop()
        if self._P is None:
            table = self._step_table
            if table is None:
                table = self._make_step_table()
            for chance, way in table.branches[table.pattern[state]][index]:  # noqa: B007
                draw -= chance
                if draw < 0:
                    break
            at = state * table.n_ways + way
            successor = table.successor[at]
            reward = table.reward[at]
            ending = table.ending[at]
            if successor < 0:
                share_of_the_branch = 1 + draw / chance  # it is as uniform as a new draw
                successor, ending = draw_restart(self.world.restarts, successor, share_of_the_branch)
        else:
            successor, reward, ending = self._sample_P(self._P, index, draw)

        self._state = successor
        self._steps += 1
        if self._trail is not None:
            self._trail.append(successor)
        terminated = ending != GOES_ON
        truncated = False
        if terminated:
            if successor != state:
                self._last_before_exit = state
        elif self.max_steps is not None and self._steps >= self.max_steps:
            truncated = not self._gives_way_to_a_time_limit()
        observation = successor
        if not self._observes_index or self.render_mode == "human":
            observation = self._show()
        return observation, reward, terminated, truncated, {"is_success": ending == SUCCEEDS}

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
        if not isinstance(states, np.ndarray):
            states = list(states)
        return self._observe(self._checked_states(states))

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """The keys of `gymnasium.utils.play.play`: arrows, two at once for a diagonal, and the space bar to stay."""
        return {arrow_keys(move): action for action, move in enumerate(self.moves)}

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what is quick to rebuild and far larger than the map."""
        attributes = vars(self) | {"_step_table": None}
        chances = self._start_distribution
        if chances is not None and np.array_equal(chances, self._worlds_start_chances()):
            attributes["_start_distribution"] = None
        return attributes

    def _gives_way_to_a_time_limit(self) -> bool:
        """Whether `max_steps` is only the default, and the user has asked for a TimeLimit in its place."""
        return self.max_steps == self.default_max_steps and _is_stepped_by_a_time_limit(self)

    def _draw_more(self) -> None:
        """A call to the generator costs a third of a step, so its numbers are taken in batches."""
        self._draws = self.np_random.random(_DRAWS_AT_ONCE).tolist()

    def _show(self) -> Any:
        """The observation of the present state. In human mode, it also goes to the screen."""
        if self.render_mode == "human":
            self.render()
        return self._observe.one(self._state)

    def _make_step_table(self) -> StepTable:
        self._step_table = step_table_of(self.table)
        return self._step_table

    def _sample_P(self, P: PTable, action: int, draw: float) -> tuple[int, float, int]:
        """The successor, reward and ending of a step by a `P` that may have been edited."""
        entry = draw_entry(P, self._state, action, draw)
        successor = self._checked_state(entry[1])
        reward = float(entry[2])
        terminated = entry[3]
        if not terminated:
            return successor, reward, GOES_ON
        # P says nothing of success, so the map must.
        space = self.world.space
        last_on_the_map = self._state if successor == space.exit else successor
        if last_on_the_map != space.exit and self.world.tileset.goals[space.code_at(last_on_the_map)]:
            return successor, reward, SUCCEEDS
        return successor, reward, ENDS

    def _draw_start(self, chances: Array, draw: float) -> int:
        """A start by an `initial_state_distrib` that may have been edited."""
        cumulative = chances.cumsum()
        if chances.shape != (self.nS,) or not (chances.min() >= 0 and abs(cumulative[-1] - 1) <= 1e-6):
            raise ValueError(f"initial_state_distrib must be {self.nS} probabilities that add up to 1")
        return int(cumulative.searchsorted(draw * cumulative[-1], side="right"))


def _chooses_a_start(options: Any) -> bool:
    given = checks.reset_options(options, *OPTIONS)
    return any(given.get(name) is not None for name in OPTIONS)


def _is_stepped_by_a_time_limit(env: GridWorldEnv) -> bool:
    """`gym.make` never tells an env of `max_episode_steps`, so its TimeLimit shows only among the callers."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "step":
            caller = frame.f_locals.get("self")
            if isinstance(caller, gym.wrappers.TimeLimit) and caller.unwrapped is env:
                return True
        frame = frame.f_back
    return False


def _refuse_unknown_arguments(given: dict[str, Any]) -> None:
    known = inspect.signature(GridWorldEnv).parameters
    unknown = given.keys() - known
    if unknown:  # TorchRL retries on Python's own wording
        raise TypeError(f"GridWorld got an unexpected keyword argument {min(unknown)!r}; it takes {', '.join(known)}")


def _list_the_worlds_arguments(init: Any) -> None:
    """`**world` holds only what was given, which must override a preset. `help` should list all the names even so."""
    own = inspect.signature(init)
    this, preset, *others, _ = own.parameters.values()
    worlds = inspect.signature(Arguments).parameters.values()
    init.__signature__ = own.replace(parameters=[this, preset, *worlds, *others])


_list_the_worlds_arguments(GridWorldEnv.__init__)
