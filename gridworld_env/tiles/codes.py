"""How the content of a cell is spelled, and how it is stored as one byte."""

import math
import re
from collections.abc import Sequence
from typing import Any

FLOOR, WALL, START, GOAL, PIT = b".#SGX"
N_CODES = 256
N_ASCII = 128
"""A cell is one byte: its letter's ASCII code, or for any other letter a code from here on."""
MOST_OTHER_LETTERS = N_CODES - N_ASCII
TRUTHS = {"FALSE": "0", "TRUE": "1"}  # as spreadsheets and pandas write a mask


def code_of(letter: str, other_letters: Sequence[str]) -> int:
    """The code of a letter on a map where `other_letters` have the codes that follow ASCII's."""
    if letter in other_letters:
        return N_ASCII + other_letters.index(letter)
    return ord(letter)


def symbol(cell: Any) -> str:
    """The one spelling of a letter or a number, so that 1, "+1" and "1.0" are alike."""
    written = TRUTHS.get(cell.strip().upper(), cell) if isinstance(cell, str) else cell
    try:
        number = float(written)
    except TypeError, ValueError:
        return str(cell).strip() or " "
    if not math.isfinite(number):
        return str(cell)
    if number.is_integer():
        return str(int(number))
    return repr(number)


def is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text) is not None
