"""Columns of labels, as logs have them: lists, arrays, and pandas Series and frames."""

from collections import defaultdict
from itertools import compress, count
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ..labelled import is_pandas
from ..labels import Names, hashable, in_order

_MOST_UNSEEN = 2**20  # numbers that may be missing from a log before its numbers count as mere labels

type Column = Array | list[Any]
"""An array of numbers or text, whose rows are labels; or a list of labels."""


def as_column(given: Any) -> Column:
    if hasattr(given, "ndim"):
        array = np.asarray(given)
        if array.dtype.kind in "mM" and is_pandas(given):  # numpy would list them as bare nanoseconds
            array = np.asarray(given.astype(object))
        if array.dtype != object:
            return array
        given = array.tolist()
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in set(map(type, given))):
        array = np.asarray(given)
        if array.dtype != object:  # as it is for whole numbers past 64 bits
            return array
    labels = list(given)
    try:
        hash(tuple(labels))
    except TypeError:  # some are lists, arrays or dicts
        return list(map(hashable, labels))
    return labels


def holes_in(given: Any, column: Column) -> Array:
    """The mask of the rows with a cell that is missing or NaN."""
    if is_pandas(given):
        return _in_any_cell(np.asarray(given.isna()))
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "f":
            return _in_any_cell(np.isnan(column))
    elif any(map(_is_hole, set(column))):
        return np.array([_is_hole(label) for label in column])
    return np.zeros(len(column), bool)


def without(column: Column, dropped: Array) -> Column:
    if not dropped.any():
        return column
    if isinstance(column, np.ndarray):
        return column[~dropped]
    return as_column(list(compress(column, ~dropped)))


def numbered(kind: str, *columns: Column) -> tuple[Names, list[Array]]:
    """The labels in the columns, and each column as their numbers. Whole numbers from 0 stay as they are."""
    arrays = [whole_numbers(column) for column in columns]
    whole = [array for array in arrays if array is not None]
    if len(whole) == len(columns) and all(array.min(initial=0) >= 0 for array in whole):
        size = max(int(array.max(initial=0)) for array in whole) + 1
        if size <= _MOST_UNSEEN + 2 * len(columns[0]):
            return Names(kind, range(size)), [np.ascontiguousarray(array, np.int64) for array in whole]

    number_of: dict[Any, int] = defaultdict(count().__next__)
    numbers = []
    for column, array in zip(columns, arrays, strict=True):
        numbers.append(_numbers_of(column if array is None else array, number_of))
    names, new_number = in_order(kind, dict(number_of))
    if new_number is None:
        return names, numbers
    return names, [new_number[each].astype(np.int64) for each in numbers]


def whole_numbers(column: Column) -> Array | None:
    """The column as integers, if each of its rows is one whole number."""
    if not isinstance(column, np.ndarray) or column.size > len(column) or column.dtype.kind not in "iuf":
        return None
    if column.dtype.kind != "f":
        return column.ravel()
    is_whole = (column == column.round()) & (abs(column) < 2**53)
    return column.ravel().astype(np.int64) if is_whole.all() else None


def _in_any_cell(marks: Array) -> Array:
    return marks if marks.ndim == 1 else np.asarray(marks.reshape(len(marks), -1).any(axis=1))


def _is_hole(label: Any) -> bool:
    """Whether it is None or has a NaN. A None within a tuple is a part of the label."""
    return label is None or _has_nan(label)


def _has_nan(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_has_nan, label))
    is_itself = label == label  # pandas' NA is not even unequal to itself, but NA again
    return not (isinstance(is_itself, bool | np.bool_) and is_itself)


def _numbers_of(column: Column, number_of: dict[Any, int]) -> Array:
    """Looks up each row's label in `number_of`, which gives a new label the next number."""
    if isinstance(column, list) or not len(column):
        return np.fromiter(map(number_of.__getitem__, column), np.int64)

    # Bytes are far quicker to make and to look up than tuples, so only the first row of each kind becomes a label.
    rows = np.ascontiguousarray(column).reshape(len(column), -1)
    as_bytes = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    first_row_with: dict[bytes, int] = {}
    first_alike = np.fromiter(map(first_row_with.setdefault, as_bytes.tolist(), count()), np.int64, len(column))
    distinct = list(first_row_with.values())
    numbers = np.empty(len(column), np.int64)
    numbers[distinct] = [number_of[hashable(label)] for label in column[distinct].tolist()]
    return numbers[first_alike]
