"""The validated model, and the ways to make one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from numpy.typing import ArrayLike

from ..runtime.arrays import Array
from ..runtime.checks import count
from ..runtime.progress import Progress
from .discount import checked_gamma
from .dynamics import Dynamics
from .export import matrices_of
from .labels import Labels, Names
from .read.afterstates import dynamics_from_afterstates
from .read.enumerator import explore
from .read.envs import own_start, read_env
from .read.matrices import dynamics_from_matrices, dynamics_from_mdptoolbox, dynamics_from_pairs, read_rewards
from .read.samples import Log, dynamics_from_samples
from .read.simulator import explore_simulator
from .read.tables import dynamics_from_table
from .read.wrappers import may_move_the_start, unwrap
from .starts import Starts, chances_by_label, read_starts, starts_from_chances

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ENTRY_POINT = "planners.play.environment:ModelEnv"
"""The env that plays a model, named as Gymnasium names envs. It builds on this module, which so cannot import it."""


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A finite Markov decision process, checked and stored sparsely. Build one with a `from_` method.

    States and actions have *labels*, which are what you call them, and numbers from 0, which index arrays.
    Every constructor takes `gamma`, the discount that planners use when they are given none. Most take `start`:
    a state, a list of equally likely states, a dict of chances, or (S,) chances.

    Examples:
        >>> from planners import MDP
        >>> mdp = MDP.from_P({"awake": {"work": [(1.0, "asleep", 5)]}, "asleep": {}})
        >>> mdp.states, mdp.actions
        (('awake', 'asleep'), ('work',))
    """

    dynamics: Dynamics
    labels: Labels
    gamma: float | None = None
    """The model's own discount, if it has one."""
    initial_state_distrib: Array | None = None
    """(S,): the chance of starting in each state, if the model has that."""
    _substitutes: bool = False  # whether an unavailable action acts as the first available one, as in `to_env`

    @classmethod
    def from_env(cls, env: gym.Env[Any, Any], *, gamma: float | None = None, start: Any = None) -> MDP:
        """Reads the outermost `P` among an env and its wrappers.

        Args:
            env: A Gymnasium env with `P[s][a]`. A wrapper that may change rewards or actions is refused.
            gamma: By default the env's own `gamma`.
            start: By default the env's own `initial_state_distrib` or `isd`, unless a wrapper has its own `reset`.

        Examples:
            >>> import gymnasium as gym
            >>> from planners import MDP
            >>> MDP.from_env(gym.make("FrozenLake-v1"))
            MDP(16 states, 4 actions)
        """
        owner = unwrap(env)
        mdp = owner.as_mdp() if hasattr(owner, "as_mdp") else cls(*read_env(owner))
        mdp = replace(mdp, gamma=getattr(owner, "gamma", None), initial_state_distrib=None)
        if start is None and not may_move_the_start(env):
            start = own_start(owner, mdp.n_states)
            # An array is checked where it is used, since a model may be solved without it.
            if isinstance(start, np.ndarray) and start.shape == (mdp.n_states,):
                return replace(mdp, initial_state_distrib=_sparse_copy(start))._with(gamma, None)
        return mdp._with(gamma, start)

    @classmethod
    def from_P(cls, P: Any, *, gamma: float | None = None, start: Any = None) -> MDP:
        """Reads a table of dicts or lists, whose states and actions are numbers or any hashable labels.

        Args:
            P: `P[state][action]` lists `(probability, next_state, reward)`, with `terminated` as an optional fourth
                item. An action that is missing, is empty or may pay -inf is unavailable, and a state that lists none
                is an ending.
            gamma: The model's own discount.
            start: Where episodes begin.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> P = {"in": {"stay": [(0.5, "in", 4), (0.5, "out", 4)], "quit": [(1, "out", 5)]}, "out": {}}
            >>> planners.solve(MDP.from_P(P, gamma=1)).action("in")
            'stay'
        """
        return cls(*dynamics_from_table(P))._with(gamma, start)

    @classmethod
    def from_function(
        cls,
        transitions: Callable[[Any, Any], Iterable[Any]],
        start: Any,
        actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        *,
        gamma: float | None = None,
        max_states: int = 5_000_000,
        progress: Progress = "auto",
    ) -> MDP:
        """Finds every state that can be reached from `start`.

        States are numbered in the order in which they are found, or by size if they are all whole numbers.

        Args:
            transitions: `transitions(state, action)` yields or returns `(probability, next_state, reward)` for each
                outcome, with `terminated` as an optional fourth item. With no outcomes, or a reward of -inf, the
                action is unavailable.
            start: A hashable state, a list of equally likely states, or a dict of chances. A tuple is one state.
            actions: The actions, or a function from a state to its actions. A state with none is an ending.
            gamma: The model's own discount.
            max_states: Past this many states, the search stops with an error.
            progress: "auto" shows a bar for long work on a terminal.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> def walk(place, stride):
            ...     yield 1.0, place + stride, -1, place + stride >= 10
            >>> round(planners.solve(MDP.from_function(walk, 0, [1, 3], gamma=1)).start_value)
            -4
        """
        chances = chances_by_label(start)
        is_function = callable(actions) and not np.iterable(actions)  # an Enum is callable too
        offered: Any = actions if is_function else _distinct(actions)
        max_states = count("max_states", max_states, least=1)
        dynamics, labels = explore(transitions, chances, offered, max_states, progress)
        return cls(dynamics, labels)._with(gamma, chances)

    @classmethod
    def from_simulator(
        cls,
        env: gym.Env[Any, Any],
        key: Callable[[Any], Hashable],
        *,
        seed: int = 0,
        actions: Iterable[Hashable] | None = None,
        gamma: float | None = None,
        max_states: int = 100_000,
        progress: Progress = "auto",
    ) -> MDP:
        """Explores a deterministic env that has no `P`, by trying each action on a `copy.deepcopy` of it.

        Where a copy loses the env's state, each state is reached by replaying its actions from `reset`.

        Spot checks then walk through the env, and refuse it if it is random or if `key` misses a part of its state.
        Truncation is not a part of the model.

        Args:
            env: A Gymnasium env. It is left unchanged, unless it cannot be copied at all.
            key: `key(env)` gives a hashable label that tells the env's present state from every other.
            seed: What the env is reset with. The model is that of this one episode's world.
            actions: The actions to try; by default all of a `Discrete` space.
            gamma: The model's own discount.
            max_states: Past this many states, the search stops with an error.
            progress: "auto" shows a bar for long work on a terminal.

        Examples:
            >>> import gymnasium as gym, planners
            >>> from planners import MDP
            >>> env = gym.make("FrozenLake-v1", is_slippery=False)
            >>> mdp = MDP.from_simulator(env, key=lambda env: env.unwrapped.s)
            >>> planners.rollout(env, planners.solve(mdp))
            Episode(6 steps, total_reward=1, terminated)
        """
        seed = count("seed", seed)
        menu = None if actions is None else _distinct(actions)
        max_states = count("max_states", max_states, least=1)
        dynamics, labels, start = explore_simulator(env, key, seed, menu, max_states, progress)
        return cls(dynamics, labels)._with(gamma, {start: 1.0})

    @classmethod
    def from_samples(
        cls,
        states: Any,
        actions: Any,
        rewards: ArrayLike,
        next_states: Any,
        terminated: ArrayLike | None = None,
        *,
        n_states: int | None = None,
        n_actions: int | None = None,
        gamma: float | None = None,
        start: Any = None,
    ) -> MDP:
        """The empirical model of N logged transitions: each outcome has its share of the tries, and its mean reward.

        An action that was never tried in a state is unavailable there, and a state that was never left is an ending.

        Args:
            states: N labels. Whole numbers from 0 keep their numbers, and the rows of an array or a frame become
                tuples.
            actions: N labels, likewise.
            rewards: (N,) numbers.
            next_states: N labels, likewise. One may be missing where `terminated` is set.
            terminated: (N,) flags; by default none is set. A truncation is no ending.
            n_states: The number of states of a numbered model, whatever the log reached.
            n_actions: Its number of actions, likewise.
            gamma: The model's own discount.
            start: Where episodes begin.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> mdp = MDP.from_samples(["a", "a", "a"], ["go", "go", "go"], [0, 0, 3], ["a", "a", "b"], gamma=1)
            >>> round(planners.solve(mdp).value("a"), 6)
            3.0
        """
        n_states = None if n_states is None else count("n_states", n_states, least=1)
        n_actions = None if n_actions is None else count("n_actions", n_actions, least=1)
        log = Log(states, actions, rewards, next_states, terminated)
        return cls(*dynamics_from_samples(log, n_states, n_actions))._with(gamma, start)

    @classmethod
    def from_arrays(
        cls, T: Any, R: Any, available: ArrayLike | None = None, *, gamma: float | None = None, start: Any = None
    ) -> MDP:
        """Reads arrays that are indexed by the state first, as in quantecon's product form.

        Args:
            T: Dense (S, A, S), or dense or sparse (S*A, S) with the row s*A + a.
            R: (S,) for each state, (S, A) for each action, or (S, A, S) for each outcome. An action is unavailable
                where it is -inf.
            available: An (S, A) mask of the actions that can be taken.
            gamma: The model's own discount.
            start: Where episodes begin.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> T = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
            >>> planners.solve(MDP.from_arrays(T, [[1, 0], [3, 3]], gamma=0.5)).policy.tolist()
            [1, 0]
        """
        return cls._numbered(dynamics_from_matrices(T, R, available))._with(gamma, start)

    @classmethod
    def from_mdptoolbox(cls, P: Any, R: Any, *, gamma: float | None = None, start: Any = None) -> MDP:
        """Reads arrays that are indexed by the action first, as in pymdptoolbox.

        Args:
            P: (A, S, S), or a list of A matrices, dense or sparse.
            R: (S,) for each state, (S, A) for each action, or for each outcome (A, S, S) or a list of A matrices.
            gamma: The model's own discount.
            start: Where episodes begin.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
            >>> mdp = MDP.from_mdptoolbox([wait, cut], [[0, 0], [0, 1], [4, 2]], gamma=0.9)
            >>> planners.solve(mdp).values.round(3).tolist()
            [26.244, 29.484, 33.484]
        """
        return cls._numbered(dynamics_from_mdptoolbox(P, R))._with(gamma, start)

    @classmethod
    def from_pairs(
        cls,
        T: Any,
        R: ArrayLike,
        states: ArrayLike,
        actions: Any = None,
        *,
        gamma: float | None = None,
        start: Any = None,
    ) -> MDP:
        """Reads one row for each of L available pairs, in any order, as quantecon and Storm have them.

        Time and memory follow L and the entries of T, however large S times A is.

        Args:
            T: (L, S), dense or sparse.
            R: (L,) rewards.
            states: (L,) the state of each row, as a number.
            actions: L numbers or labels. By default each state's rows are its actions 0, 1 and so on.
            gamma: The model's own discount.
            start: Where episodes begin.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> mdp = MDP.from_pairs([[0.5, 0.5], [0, 1], [0, 1]], [5, 10, -1], [0, 0, 1], [0, 1, 0], gamma=0.95)
            >>> planners.solve(mdp).values.round(3).tolist()
            [-8.571, -20.0]
        """
        return cls(*dynamics_from_pairs(T, R, states, actions))._with(gamma, start)

    @classmethod
    def from_afterstates(
        cls,
        T: Any,
        R: Any,
        afterstates: ArrayLike,
        *,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        gamma: float | None = None,
        start: Any = None,
    ) -> MDP:
        """Reads a model in which each action leads to one of K afterstates, and only then does chance act.

        Time and memory follow the three arrays, however many actions share an afterstate.

        Args:
            T: (K, S), dense or sparse: the chance of each next state, from each afterstate.
            R: (S,) for each state, or (S, A) for each action. An action is unavailable where it is -inf.
            afterstates: (S, A): the row of T that each action leads to.
            states: S labels, in the order of the arrays. By default the states are numbers.
            actions: A labels, likewise.
            gamma: The model's own discount.
            start: Where episodes begin.

        Examples:
            >>> import planners
            >>> from planners import MDP
            >>> left_after_demand = [[1, 0], [0.5, 0.5]]
            >>> mdp = MDP.from_afterstates(left_after_demand, [[0, 1], [2, 1]], [[0, 1], [1, 1]], gamma=0.9)
            >>> planners.solve(mdp).policy.tolist()
            [1, 0]
        """

        def labels_for(n_states: int, n_actions: int) -> Labels:
            return Labels(_names("state", states, n_states), _names("action", actions, n_actions))

        dynamics, labels = dynamics_from_afterstates(T, R, afterstates, labels_for)
        return cls(dynamics, labels)._with(gamma, start)

    def with_rewards(self, R: Any) -> MDP:
        """The same model with other rewards. It shares the transitions, and does not check them again.

        Args:
            R: (S,) for each state, or (S, A) for each action. It is not read for an unavailable action, nor in a state
                that the model flags as an ending or lists with no actions.

        Examples:
            >>> import planners
            >>> forest = planners.problems.forest()
            >>> planners.solve(forest.with_rewards([[0, 1], [0, 1], [0, 1]])).action(2)
            'cut'
        """
        return replace(self, dynamics=self.dynamics.with_rewards(read_rewards(R, self.dynamics, self.labels)))

    @property
    def n_states(self) -> int:
        """S, the number of states."""
        return self.dynamics.n_states

    @property
    def n_actions(self) -> int:
        """A, the number of actions over all states."""
        return self.dynamics.n_actions

    @property
    def states(self) -> Sequence[Any]:
        """The label of each state, in the order of the arrays. It is a range for a numbered model."""
        return self.labels.states.labels

    @property
    def actions(self) -> Sequence[Any]:
        """The label of each action, likewise."""
        return self.labels.actions.labels

    @property
    def available(self) -> Array:
        """(S, A): whether each action can be taken."""
        return self.dynamics.by_action(np.ones(len(self.dynamics.action), bool), False)

    def index(self, state: Hashable) -> int:
        """The number of a state, which is its place in `states` and in every (S,) array.

        Args:
            state: Its label. One that the model does not have raises `ValueError`.

        Examples:
            >>> import planners
            >>> planners.problems.car_rental(max_cars=3).index((1, 2))
            6
        """
        return self.labels.states.number(state)

    def to_arrays(self) -> tuple[csr_array, Array]:
        """The model as `from_arrays` takes it.

        Returns:
            T, sparse (S*A, S), and R (S, A). An unavailable action stays put and has a reward of -inf. If an episode
                can end in a state that is not absorbing, one that is gets appended.

        Examples:
            >>> import planners
            >>> T, R = planners.problems.forest().to_arrays()
            >>> T.shape, R.shape
            ((6, 3), (3, 2))
        """
        return matrices_of(self.dynamics)

    def to_env(self, max_steps: int | Literal["auto"] | None = "auto") -> gym.Env[int, int]:
        """The model as a Gymnasium env, whose observations and actions are the numbers of the states and actions.

        `info["action_mask"]` marks the available actions. Any other acts as the state's first available one, so an
        agent gains nothing by it. With no start distribution, episodes begin in any state where they are not over.

        Args:
            max_steps: When to truncate, or None for never. "auto" is 10 for each state, and at least 1000.

        Returns:
            An env with `P`, `initial_state_distrib` and `mdp`, which planners and `regret` take as it is.

        Examples:
            >>> import planners
            >>> env = planners.problems.forest().to_env()
            >>> state, info = env.reset(seed=0)
            >>> state, info["action_mask"].tolist()
            (0, [1, 1])
        """
        make: Any = load_env_creator(ENTRY_POINT)
        return make(self, max_steps)

    def __repr__(self) -> str:
        return f"MDP({self.n_states:,} states, {self.n_actions:,} actions)"

    def __deepcopy__(self, memo: Any) -> MDP:
        return self  # it never changes, and Gymnasium copies an env's arguments freely

    @classmethod
    def _numbered(cls, dynamics: Dynamics) -> MDP:
        return cls(dynamics, Labels.numbered(dynamics.n_states, dynamics.n_actions))

    def _with(self, gamma: float | None, start: Any) -> MDP:
        """The same model with this discount and this start. Where one is None, the model keeps its own."""
        if gamma is None and start is None:
            return self
        gamma = self.gamma if gamma is None else checked_gamma(gamma)
        chances = self.initial_state_distrib if start is None else self._starts(start).distribution(self.n_states)
        return replace(self, gamma=gamma, initial_state_distrib=chances)

    def _starts(self, start: Any = None) -> Starts:
        """The starts that are given, or else the model's own."""
        if start is not None:
            return read_starts(self.labels.states, start)
        if self.initial_state_distrib is None:
            raise ValueError("the model has no start distribution of its own; pass start=, a state or (S,) chances")
        return starts_from_chances(self.initial_state_distrib, self.n_states)


type Model = MDP | gym.Env[Any, Any] | Mapping[Any, Any] | Sequence[Any]
"""An `MDP`, an env (wrapped or not) with a `P`, or a `P` table."""


def as_mdp(model: Model) -> MDP:
    if isinstance(model, MDP):
        return model
    if isinstance(model, Mapping | Sequence | np.ndarray):
        return MDP.from_P(model)
    return MDP.from_env(model)


def own_or_uniform_starts(mdp: MDP) -> Starts:
    """The model's start distribution, or else equal chances for the states where the episode is not over."""
    if mdp.initial_state_distrib is not None:
        return mdp._starts()
    ended = mdp.dynamics.ended
    states = np.arange(mdp.n_states) if ended.all() else np.flatnonzero(~ended)
    return Starts(states, np.full(len(states), 1 / len(states)))


def _names(kind: str, labels: Any, count: int) -> Names:
    """For the states or the actions of arrays that have so many."""
    if labels is None:
        return Names(kind, range(count))
    listed = _distinct(labels, f"{kind}s")
    if len(listed) != count:
        raise ValueError(f"{kind}s must list {count} labels, as the arrays have, not {len(listed)}")
    return Names(kind, range(count) if listed == tuple(range(count)) else listed)


def _distinct(labels: Any, name: str = "actions") -> tuple[Any, ...]:
    try:
        listed = tuple(labels)
        if listed and len(set(listed)) == len(listed):
            return listed
    except TypeError:
        pass
    raise ValueError(f"{name} must list distinct, hashable labels, such as range(4), not {labels!r:.200}")


def _sparse_copy(array: Array) -> Array:
    """A copy that writes only what is not 0, since zeros that are never written take no memory."""
    copy = np.zeros(array.shape)
    nonzero = array != 0
    copy[nonzero] = array[nonzero]
    return copy
