"""What the wrappers around an env may do to its model, its start and its observations."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium import wrappers

type Wrapper = gym.Wrapper[Any, Any, Any, Any]

# All of these override step() or reset(). The first kind change nothing, and the others just what their names say.
_CHANGE_NOTHING = (
    gym.Wrapper,
    wrappers.Autoreset,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)
_CHANGE_OBSERVATIONS = (gym.ObservationWrapper, wrappers.FrameStackObservation, wrappers.TimeAwareObservation)
_CHANGE_THE_MODEL = (gym.RewardWrapper, gym.ActionWrapper, wrappers.NormalizeReward)


def model_owner(env: Any) -> Any:
    """The outermost layer that has a `P`, or else the innermost."""
    while isinstance(env, gym.Wrapper):
        if "P" in vars(env) or hasattr(type(env), "P"):
            return env
        env = env.env
    return getattr(env, "unwrapped", env)


def unwrap(env: Any) -> Any:
    """The `model_owner`, provided that its `P` is the whole of what the agent meets."""
    owner = model_owner(env)
    for wrapper in _above_the_model(env):
        if isinstance(wrapper, _CHANGE_THE_MODEL) or not _is_known(wrapper, "step", _CHANGE_OBSERVATIONS):
            beneath = "env.get_wrapper_attr('P')" if isinstance(owner, gym.Wrapper) else "env.unwrapped"
            raise ValueError(
                f"the wrapper {type(wrapper).__name__} may change rewards or actions, so P may not describe this "
                f"env; to plan on the model beneath it, pass {beneath}"
            )
    if getattr(owner, "fickle_passenger", False) and getattr(owner, "fickle_probability", 1):
        raise ValueError(
            "with fickle_passenger=True the destination changes in step(), which P leaves out; "
            "to plan for a passenger who does not change it, pass env.unwrapped.P"
        )
    return owner


def may_move_the_start(env: Any) -> bool:
    """Whether a wrapper above the model has a `reset` of its own."""
    return not all(_is_known(wrapper, "reset", _CHANGE_OBSERVATIONS) for wrapper in _above_the_model(env))


def disguising_wrapper(env: Any) -> Wrapper | None:
    """The outermost wrapper above the model that may change observations, if there is one."""
    for wrapper in _above_the_model(env):
        if not (_is_known(wrapper, "step", _CHANGE_THE_MODEL) and _is_known(wrapper, "reset", _CHANGE_THE_MODEL)):
            return wrapper
    return None


def outer_observation_wrappers(env: Any) -> list[gym.ObservationWrapper[Any, Any, Any]]:
    """From the outside in, the wrappers that just apply their `observation`, up to the first that does more."""
    outer = []
    for wrapper in _above_the_model(env):
        if not isinstance(wrapper, gym.ObservationWrapper):
            break
        kind = type(wrapper)
        if kind.step is not gym.ObservationWrapper.step or kind.reset is not gym.ObservationWrapper.reset:
            break
        outer.append(wrapper)
    return outer


def _above_the_model(env: Any) -> Iterator[Wrapper]:
    """The wrappers around the `model_owner`, from the outside in."""
    owner = model_owner(env)
    while isinstance(env, gym.Wrapper) and env is not owner:
        yield env
        env = env.env


def _is_known(wrapper: Wrapper, method: str, allowed: tuple[type, ...]) -> bool:
    """Whether the wrapper has this method from a class that changes nothing, or from one that is `allowed`."""
    function = getattr(type(wrapper), method)
    if function.__module__ == "stable_baselines3.common.monitor":
        return True
    return any(function is getattr(known, method) for known in (*_CHANGE_NOTHING, *allowed))
