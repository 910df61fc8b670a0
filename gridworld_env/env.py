"""The Gymnasium environment."""

import inspect
import operator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import gymnasium as gym
import numpy as np

from . import checks
from .arrays import Array, Position, array_of
from .maps.map import Placement
from .model import Model, as_dict
from .moves import arrow_keys
from .observations import Encoder
from .presets import with_preset
from .table import Table, Transitions, build_table, count_junctions, junctions, restart_ends, transitions
from .world import RESTART, World

if TYPE_CHECKING:
    from .pictures.view import View


class GridWorldEnv(gym.Env[Any, Any]):
    """A grid world with a known model. docs/environment.md lists the arguments."""

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        *,
        preset: str | None = None,
        observation: str = "index",
        max_steps: int | Literal["auto"] | None = "auto",
        render_mode: str | None = None,
        **world: Any,
    ) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise ValueError(f"render_mode must be ansi, rgb_array or human, not {render_mode!r}")
        known = [*inspect.signature(World).parameters, "preset", "observation", "max_steps", "render_mode"]
        for name in sorted(world.keys() - known):  # TorchRL retries on Python's own wording
            raise TypeError(f"GridWorld got an unexpected keyword argument {name!r}; it takes {', '.join(known)}")
        self.render_mode = render_mode
        self.world = World(**with_preset(preset, world))
        checks.none_overridden(world, self.world.tiles)
        self.shape, self.moves, self.gamma = self.world.shape, self.world.moves, self.world.gamma
        self.nS, self.nA = self.world.n_states, len(self.moves)
        self._limit_is_default = max_steps == "auto"
        if max_steps == "auto":
            max_steps = max(1000, 10 * int(np.count_nonzero(self.world.where(lambda tile: not tile.blocked))))
        self.max_steps = None if max_steps is None else checks.count("max_steps", max_steps)
        self._encode = Encoder(self.world, observation)
        self._observes_index = observation == "index"
        self.observation_space = self._encode.space
        self.action_space = gym.spaces.Discrete(self.nA)
        self._state = int(self.world.starts[0])
        self._steps: int | None = None
        self._P: Model | None = None
        self._start_distribution: Array | None = None
        self._lookup: tuple[Any, ...] | None = None
        self._trail: list[int] | None = None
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
        return (
            junctions(self.world)
            if states.start >= self.nS and states
            else transitions(self.world, states, self.n_junctions > 0)
        )

    @cached_property
    def n_junctions(self) -> int:
        """How many states `transition_arrays` has beyond `nS`. They take no time, and lead to a random start."""
        return count_junctions(self.world)

    @cached_property
    def table(self) -> Table:
        return build_table(self.world, range(self.nS))

    @property
    def initial_state_distrib(self) -> Array:
        """The chance of starting in each state. Edits to it change where `reset` starts."""
        if self._start_distribution is None:
            self._start_distribution = self._uniform_start()
        return self._start_distribution

    @initial_state_distrib.setter
    def initial_state_distrib(self, chances: Any) -> None:
        self._start_distribution = np.array(chances, np.float64)

    @property
    def desc(self) -> Array:
        """The map's letters as UTF-8 bytes, as in FrozenLake. Read-only."""
        world, is_ascii = self.world, len(self.world.letters) == 128
        letters = world.cells.view("S1") if is_ascii else np.char.encode(world.letters, "utf-8")[world.cells]
        letters.flags.writeable = False
        return letters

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
        chosen = None if options is None else checks.reset_options(options, "start").get("start")
        starts = self.world.starts if chosen is None else self.world.open_cells("start", chosen)
        if seed is not None:
            super().reset(seed=seed)
            self._draws = []
        draw = (self._draws or self._draw_more()).pop()
        if chosen is None and self._start_distribution is not None:
            self._state = self._draw_start(self._start_distribution, draw)
        else:
            self._state = starts.item(int(draw * len(starts)))
        self._steps = 0
        if self._trail is not None:
            self._trail = [self._state]
        return self._observe(), {"is_success": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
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
            for chance, direction in branches[pattern[state]][index]:  # noqa: B007
                draw -= chance
                if draw < 0:
                    break
            at = state * width + direction
            successor, reward, terminated = successors[at], rewards[at], endings[at]
            if successor == RESTART:
                start = min(int((1 + draw / chance) * len(self.world.starts)), len(self.world.starts) - 1)
                successor, terminated = self.world.starts.item(start), restart_ends(self.world).item(start)
        else:
            successor, reward, terminated = self._sample_P(self._P, index, draw)

        self._state = successor
        self._steps += 1
        truncated = self.max_steps is not None and self._steps >= self.max_steps and not terminated
        if truncated and self._limit_is_default:
            truncated = not self._has_a_time_limit_wrapper()
        if self._trail is not None:
            self._trail.append(successor)
        info = {"is_success": terminated and self._succeeded(state)}
        plain = self._observes_index and self.render_mode != "human"
        return successor if plain else self._observe(), reward, terminated, truncated, info

    def observations(self, states: Any = None) -> Array:
        """The observation of every state, or of those given, in one array."""
        if states is None:
            return self._encode.all()
        return self._encode(np.array([self._checked_state(state) for state in states], np.int64))

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """The keys of `gymnasium.utils.play.play`: arrows, two at once for a diagonal, and the space bar to stay."""
        return {arrow_keys(move): action for action, move in enumerate(self.moves)}

    # Positions

    def to_state(self, position: Position) -> int:
        return checks.cell_number("position", position, self.shape)

    def to_position(self, state: int) -> Position:
        if self._checked_state(state) == self.world.cells.size:
            raise ValueError(f"state {state} is where exit cells lead, and has no position")
        return divmod(int(state), self.shape[1])

    def to_grid(self, values: Any) -> Array:
        """An array with an entry for each state, laid out as (rows, columns, ...)."""
        array = np.asarray(values)
        if array.shape[:1] != (self.nS,):
            raise ValueError(f"expected an entry for each of the {self.nS} states, not shape {array.shape}")
        return array[: self.world.cells.size].reshape(self.shape + array.shape[1:])

    def to_metres(self, position: Position) -> tuple[float, float]:
        """The (x, y) of a cell's centre on a ROS map."""
        return self._placement().to_metres(self.to_position(self.to_state(position)))

    def from_metres(self, point: tuple[float, float]) -> Position:
        """The cell of a ROS map that holds the point (x, y)."""
        position = self._placement().from_metres(point)
        checks.cell_number(f"the point {point}, at position", position, self.shape)
        return position

    # Pictures

    def set_overlay(self, *, values: Any = None, policy: Any = None, trail: bool = True) -> None:
        """Draw values, a policy's arrows and the episode's trail beneath the agent in later frames."""
        if self.render_mode == "ansi":
            raise ValueError('an overlay shows only in pictures; make the env with render_mode="rgb_array" or "human"')
        values, policy = array_of(values, "values"), array_of(policy, "probabilities", "policy")
        self._view.set_overlay(*(None if array is None else self.to_grid(array) for array in (values, policy)))
        self._trail = [self._state] if trail else None

    def render(self) -> Any:
        return (
            None
            if self.render_mode is None
            else self._view.render(self.render_mode, self._state, self._trail, self.metadata["render_fps"])
        )

    def close(self) -> None:
        if "_view" in vars(self):
            self._view.close()

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what is quick to rebuild and far larger than the map."""
        state = {name: value for name, value in vars(self).items() if name != "table"} | {"_lookup": None}
        if self._start_distribution is not None and np.array_equal(self._start_distribution, self._uniform_start()):
            state["_start_distribution"] = None
        return state

    def _uniform_start(self) -> Array:
        chances = np.zeros(self.nS)
        chances[self.world.starts] = 1 / len(self.world.starts)
        return chances

    @cached_property
    def _view(self) -> "View":
        from .pictures.view import View

        return View(self.world)

    def _has_a_time_limit_wrapper(self) -> bool:
        """`gym.make` never tells an env of `max_episode_steps`, so its TimeLimit shows only among the callers."""
        frame = inspect.currentframe()
        while frame is not None:
            if frame.f_code is gym.wrappers.TimeLimit.step.__code__ and frame.f_locals["self"].unwrapped is self:
                return True
            frame = frame.f_back
        return False

    def _draw_more(self) -> list[float]:
        """A call to the generator costs a third of a step, so its numbers are taken in batches."""
        self._draws = self.np_random.random(64).tolist()
        return self._draws

    def _observe(self) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._state if self._observes_index else self._encode(np.array([self._state]))[0]

    def _make_lookup(self) -> tuple[Any, ...]:
        """The table as memoryviews and lists, which give Python numbers far faster than arrays do."""
        table = self.table
        branches = [
            [
                [(chance, direction) for chance, direction in zip(*row, strict=True) if chance > 0]
                for row in zip(pattern, table.direction.tolist(), strict=True)
            ]
            for pattern in table.chance.tolist()
        ]
        self._lookup = (*(array.reshape(-1).data for array in table[:4]), branches, table.successor.shape[1])
        return self._lookup

    def _sample_P(self, model: Model, action: int, draw: float) -> tuple[int, float, bool]:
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
        return self._checked_state(chosen[1]), float(chosen[2]), bool(chosen[3])

    def _draw_start(self, chances: Array, draw: float) -> int:
        cumulative = chances.cumsum()
        if chances.shape != (self.nS,) or not (chances.min() >= 0 and abs(cumulative[-1] - 1) <= 1e-6):
            raise ValueError(f"initial_state_distrib must be {self.nS} probabilities that add up to 1")
        return int(cumulative.searchsorted(draw * cumulative[-1], side="right"))

    def _succeeded(self, came_from: int) -> bool:
        cells = self.world.cells
        ending = self._state if self._state < cells.size else came_from
        return ending < cells.size and self.world.goal_letters.item(cells.item(ending))

    def _checked_state(self, state: Any) -> int:
        if not (isinstance(state, int | np.integer) and 0 <= state < self.nS):
            raise ValueError(f"a state must be a whole number from 0 to {self.nS - 1}, not {state!r}")
        return int(state)

    def _placement(self) -> Placement:
        if self.world.placement is None:
            raise ValueError("only a ROS map has a scale in metres")
        return self.world.placement
