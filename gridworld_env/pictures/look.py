"""The one reader of `numbers=`, `cmap=`, `colorbar=`, `vmin=` and `vmax=`."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize

from ..base import checks
from ..base.arrays import Array
from ..drawing import palette

_CLEAR = (0, 0, 0, 0)
_COLOURS = LinearSegmentedColormap.from_list("heat", np.divide(palette.HEAT, 255)).with_extremes(
    bad=_CLEAR, under="#5b6fb5"
)


class Look(NamedTuple):
    """How a plot shows its numbers."""

    numbers: bool | str | None  # a str is a template for `str.format`, and None stands for "while they fit"
    colours: Colormap
    label: str
    has_bar: bool
    unit: float = 1.0  # what the colour bar and the cells show for a value of 1

    @property
    def has_own_colours(self) -> bool:
        """Whether the user chose the colour map."""
        return self.colours is not _COLOURS


def read_look(numbers: Any, cmap: Any, colorbar: Any, usual_label: str) -> Look:
    if not isinstance(colorbar, str | bool | np.bool_):
        raise ValueError(f"colorbar must be True, False, or a label such as 'cost', not {colorbar!r:.60}")
    return Look(
        numbers=_read_numbers(numbers),
        colours=_read_colours(cmap),
        label=colorbar if isinstance(colorbar, str) else usual_label,
        has_bar=isinstance(colorbar, str) or bool(colorbar),
    )


def value_scale(values: Array, vmin: float | None, vmax: float | None) -> Normalize:
    """A scale that fits the values, but for the ends that are given. An end that is not given makes way."""
    low, high = palette.value_range(values)
    span = high - low
    if vmin is not None:
        low = checks.number("vmin", vmin)
    if vmax is not None:
        high = checks.number("vmax", vmax)
    if low < high:
        return Normalize(low, high)
    if vmin is None:
        return Normalize(high - span, high)
    if vmax is None:
        return Normalize(low, low + span)
    raise ValueError(f"vmin must be below vmax, not {vmin} and {vmax}")


def _read_numbers(numbers: Any) -> bool | str | None:
    if numbers is None:
        return None
    if isinstance(numbers, bool | np.bool_):
        return bool(numbers)
    if isinstance(numbers, str) and numbers:
        template = numbers if "{" in numbers else "{:" + numbers + "}"
        if _formats_a_float(template):
            return template
    raise ValueError(f"numbers must be True, False, or a format such as '.0f' or '{{:.1f}} m', not {numbers!r:.60}")


def _formats_a_float(template: str) -> bool:
    try:
        template.format(1.5)
    except ValueError, LookupError, AttributeError, TypeError:
        return False
    return True


def _read_colours(cmap: Any) -> Colormap:
    if cmap is None:
        return _COLOURS
    if isinstance(cmap, str) and cmap in colormaps:
        cmap = colormaps[cmap]
    if not isinstance(cmap, Colormap):
        raise ValueError(f"cmap must be a matplotlib Colormap, or the name of one such as 'viridis', not {cmap!r:.60}")
    return cmap.with_extremes(bad=_CLEAR)
