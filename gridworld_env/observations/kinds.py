"""The encoder for each value of `observation=`."""

from collections.abc import Callable

from ..base import checks
from ..world.space import StateSpace
from .encoder import Encoder
from .image import ImageEncoder
from .numbers import CoordsEncoder, IndexEncoder, OneHotEncoder
from .view import ViewEncoder

_USUAL_VIEW_RADIUS = 2
_ENCODERS: dict[str, Callable[[StateSpace], Encoder]] = {
    "index": IndexEncoder,
    "coords": CoordsEncoder,
    "onehot": OneHotEncoder,
    "image": ImageEncoder,
}


def make_encoder(state_space: StateSpace, observation: str, view_radius: int | None) -> Encoder:
    if observation == "view":
        radius = _USUAL_VIEW_RADIUS if view_radius is None else checks.count("view_radius", view_radius)
        return ViewEncoder(state_space, radius)
    if observation not in _ENCODERS:
        raise ValueError(f"observation must be one of {', '.join(_ENCODERS)}, view; not {observation!r}")
    if view_radius is not None:
        raise ValueError('view_radius= is the reach of observation="view"; pass that too, or leave it out')
    return _ENCODERS[observation](state_space)
