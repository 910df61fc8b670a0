"""The sizes of text, which all follow matplotlib's `font.size`."""

from matplotlib import rcParams

_USUAL = 10  # matplotlib's default, in points
LETTER_WIDTH = 0.6
"""As a share of the font's size."""


def scale() -> float:
    """How many times as large as usual the text is. The room that is left for text grows with it."""
    return rcParams["font.size"] / _USUAL


def small() -> float:
    """The size of ticks and keys, in points."""
    return 8 * scale()


def label() -> float:
    """The size of a colour bar's label, in points."""
    return 9 * scale()


def chart_size() -> tuple[float, float]:
    """The width and height in inches of a new figure that shows no map."""
    return 4.4 + 2 * scale(), 3 + 1.4 * scale()
