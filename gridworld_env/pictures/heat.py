"""Values on a map, as colours with a colour bar."""

from functools import reduce

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize

from ..base.arrays import Array
from ..drawing import palette
from ..world.world import World
from . import canvas, fonts
from .legends import add_to_key
from .look import Look
from .numbers import are_dark


def draw_heat(ax: Axes, grid: Array, shown: Array, norm: Normalize, look: Look) -> None:
    """Colours the cells that are `shown` by their values. Infinite ones are grey."""
    to_pixels = canvas.cells(ax)
    factor = canvas.cells_a_pixel(ax, to_pixels)
    drawn = np.where(shown, grid, np.nan)
    if factor > 1:  # any open cell may stand for its block
        drawn = reduce(np.fmax, palette.block_parts(drawn, factor))
    canvas.show(ax, np.ma.masked_invalid(drawn), factor, canvas.HEAT, to_pixels, cmap=look.colours, norm=norm)

    is_infinite = np.isinf(drawn)
    if is_infinite.any():
        image = canvas.show(ax, grey_where(is_infinite), factor, canvas.HEAT, to_pixels)
        vars(image)["no_route"] = grid == -np.inf  # for a policy that is drawn on these axes later
        add_to_key(ax, "no route", palette.HOPELESS)


def grey_where(is_infinite: Array) -> Array:
    """An RGBA picture that is clear elsewhere."""
    grey = np.zeros((*is_infinite.shape, 4), np.uint8)
    grey[is_infinite] = (*palette.HOPELESS, 255)
    return grey


def cells_with_no_route(ax: Axes) -> Array | None:
    """The cells that a heat map on these axes shows as worth -inf."""
    for image in ax.images:
        if hasattr(image, "no_route"):
            return image.no_route
    return None


def has_dark_colours(ax: Axes) -> bool:
    """Whether these axes show values in a colour map on which plain arrows would be lost."""
    for artist in [*ax.images, *ax.collections]:
        values = artist.get_array()
        is_colour_mapped = values is not None and values.ndim < 3
        if is_colour_mapped and are_dark(artist.get_cmap()(np.linspace(0, 1, 9))).any():
            return True
    return False


def as_cost_to_go(look: Look, world: World, values: Array, gamma: float) -> Look:
    """The look that shows the values of a route in metres. Any other values keep the look that they have."""
    step_reward = world.movement.step_reward
    goals_pay = any(tile.ends and tile.pay > 0 for tile in world.tileset.tiles.values())
    are_costs = world.is_route and gamma == 1 and step_reward < 0 and not goals_pay and not (values > 0).any()
    if not are_costs or world.frame.placement is None:
        return look
    return look._replace(label="cost to go (m)", unit=world.frame.cell_length / step_reward)


def draw_colour_bar(ax: Axes, norm: Normalize, values: Array, look: Look) -> Colorbar | None:
    if not look.has_bar:
        return None
    colours = look.colours
    if look.unit < 0:  # the bar counts costs, so it runs the other way
        assert norm.vmin is not None
        assert norm.vmax is not None
        norm = Normalize(norm.vmax * look.unit, norm.vmin * look.unit)
        colours = colours.reversed()
        values = values * look.unit
    ax.apply_aspect()
    axes_inches = ax.bbox.width / ax.figure.dpi
    width = 0.16 / max(axes_inches, 0.5)  # as a share of the axes
    bar = ax.figure.colorbar(
        ScalarMappable(norm, colours),
        cax=ax.inset_axes((1 + 0.8 * width, 0, width, 1)),
        extend=_pointed_ends(norm, values),
    )
    bar.set_label(look.label, size=fonts.label(), parse_math=False)
    bar.ax.tick_params(labelsize=fonts.small())
    bar.ax.yaxis.get_offset_text().set_fontsize(fonts.small())
    return bar


def _pointed_ends(norm: Normalize, values: Array) -> str:
    """Matplotlib's word for the ends of the scale that some finite values lie beyond."""
    finite = values[np.isfinite(values)]
    is_below = (finite < norm.vmin).any()
    is_above = (finite > norm.vmax).any()
    if is_below:
        return "both" if is_above else "min"
    return "max" if is_above else "neither"
