"""JSON turns a table's keys into text, and leaves its successors as they are. This turns the keys back."""

import json
import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

type Table = Mapping[Any, Mapping[Any, Any]]


def as_before_json(table: Table) -> Table:
    """The table with numbers for the keys that must have been numbers."""
    if any(isinstance(state, str) for state in table):
        table = _with_states_restored(table)
    if not all(isinstance(state, Integral) for state in table):
        return table
    actions = set[Any]().union(*table.values())
    if not all(map(_is_whole_number, actions)):
        return table
    return {state: {int(action): row for action, row in rows.items()} for state, rows in table.items()}


def _with_states_restored(table: Table) -> Table:
    try:
        successors = {entry[1] for rows in table.values() for row in rows.values() if row for entry in row}
    except TypeError, LookupError:  # the reader names the fault
        return table
    if all(map(_is_whole_number, table)) and not any(isinstance(successor, str) for successor in successors):
        return {int(state): rows for state, rows in table.items()}
    unlisted = successors - table.keys()
    before = {json.dumps(successor): successor for successor in unlisted if isinstance(successor, int | float)}
    return {before.get(state, state): rows for state, rows in table.items()}


def _is_whole_number(key: Any) -> bool:
    """Whether it is one as JSON writes it. Any other text, such as "01", was text before too."""
    return isinstance(key, str) and re.fullmatch("0|-?[1-9][0-9]*", key) is not None
