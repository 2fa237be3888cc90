"""Tables as CSV."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.atomic import atomic
from voxsift.scan import Array

# Where a formula could start. Spreadsheets in many languages also split a CSV's lines at semicolons or tabs.
_FORMULA = re.compile(r"^(?=[\t\r]|\s*[-=+@＝＋－＠])|(?<=[;\t\r\n])(?=[ \"]*[-=+@])")


def save_table(
    columns: Mapping[str, Sequence[Any] | Array], path: str | os.PathLike[str], *, force: bool = False
) -> None:
    """Write named columns as UTF-8 CSV. Text that a spreadsheet would run gets an apostrophe in front."""
    if len({len(column) for column in columns.values()}) > 1:
        raise InputError("The table's columns differ in length.")
    cells = [_cells(column) for column in columns.values()]
    with (
        atomic(path, force) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(zip(*cells, strict=True))


def _cells(column: Sequence[Any] | Array) -> Any:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        # As a Python float, a single-precision 0.1 would print with seventeen digits.
        return column if column.dtype.kind == "f" and column.itemsize < 8 else column.tolist()
    return map(_cell, column)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, Number):
        return value
    return _FORMULA.sub("'", str(value))
