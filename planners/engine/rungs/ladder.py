"""The rungs in their order."""

from functools import partial

from .afterstates import afterstates
from .attempt import Rung
from .direct import direct
from .krylov import krylov
from .macqueen import macqueen
from .sweeps import sweeps
from .topological import components, dense, search
from .window import window

LADDER: tuple[Rung, ...] = (dense, afterstates, macqueen, components, search, window, krylov, direct)
"""From the cheapest method to the surest. Each passes at once on a problem that it does not suit."""

OPTIMALITY_SWEEPS: tuple[Rung, ...] = (
    partial(macqueen, evaluates=False),
    partial(components, evaluates=False),
    partial(window, evaluates=False),
    sweeps,
    direct,
)
"""V(s) <- max over a of Q(s, a), and nothing else unless rounding or endless episodes keep that from settling."""


def name_of(rung: Rung) -> str:
    return str(getattr(rung, "func", rung).__name__)
