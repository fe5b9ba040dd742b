"""pandas and polars data frames, read by their columns' types. Neither is imported unless it is given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.cases.cells import in_rows, one_line
from xshell.cases.header import Declared
from xshell.cases.reading import Reading
from xshell.cases.table import MAX_COLUMNS, Field, Table
from xshell.errors import XshellError
from xshell.knowledge.answers import MAX_NUMBER
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Kind
from xshell.text import numeral


class Series(Field):
    """One column of a frame. Its text is made only if it is needed."""

    def __init__(self, name: object, place: int, values: Any) -> None:
        self.name, self.place, self._values = one_line(str(name)) or f"column {place + 1}", place, values
        self._is_pandas = hasattr(values, "iloc")
        self.declared = Declared()
        if (categories := self.categories) is not None:
            self.declared = Declared(Kind.CHOICE, tuple(map(word, categories)) or tuple(self.levels[0]))

    def __len__(self) -> int:
        return len(self._values)

    def as_floats(self) -> Floats | None:
        return self.numbers if self.is_number else super().as_floats()

    @property
    def is_number(self) -> bool:
        dtype = self._values.dtype
        return bool(dtype.kind in "iuf" if self._is_pandas else dtype.is_numeric())

    @property
    def categories(self) -> list[object] | None:
        """The levels of a categorical column, in their order if they are declared; None for other columns."""
        dtype = self._values.dtype
        if self._is_pandas:
            return list(dtype.categories) if dtype == "category" else None
        name = type(dtype).__name__
        return list(dtype.categories) if name == "Enum" else [] if name == "Categorical" else None

    @cached_property
    def numbers(self) -> Floats:
        """The values of a numeric column, with NaN for a missing one."""
        values = self._values
        if self._is_pandas:
            found: Floats = values.to_numpy(float, na_value=np.nan)
        else:
            found = np.asarray(values.cast(float).to_numpy() if self.is_number else values.to_list(), float)
        if (is_huge := np.abs(found) > MAX_NUMBER).any():
            raise XshellError(
                f"{self.name}, {in_rows(np.flatnonzero(is_huge) + 1)}: {found[is_huge][0]} is past "
                f"the limit of ±{MAX_NUMBER:g}. Mend it, or make it a missing value."
            )
        return _as_written(found) if str(values.dtype).lower().startswith("float32") else found

    @cached_property
    def levels(self) -> tuple[list[str], Indices]:
        """The distinct values as words, and each row's place among them; -1 where it is missing."""
        values = self._values
        if self._is_pandas:
            places, distinct = (values.map(_hashable) if values.dtype == object else values).factorize()
            return [word(level) for level in distinct], places
        seen: dict[object, int] = {None: -1}
        items = values.to_list()
        items = map(_hashable, items) if values.dtype.is_nested() or values.dtype.is_object() else items
        places = [seen.setdefault(item, len(seen) - 1) if item == item else -1 for item in items]
        return [word(level) for level in list(seen)[1:]], np.array(places, np.intp)

    @cached_property
    def cells(self) -> list[str]:  # type: ignore[override]
        """Each row's word. A missing value is `?`, as an empty cell beside ticks would be a no."""
        words, places = self.levels
        cells: list[str] = np.array([*words, "?"], object)[places].tolist()
        return cells


def _as_written(singles: Floats) -> Floats:
    """Single-precision numbers as the short decimals that they stand for, so that 0.3 is not above 0.3."""
    sizes = np.floor(np.log10(np.abs(singles).clip(1e-15, 1e6)))
    scales = 10.0 ** (6 - sizes)
    rounded = np.rint(singles * scales) / scales
    return np.where(rounded.astype(np.float32) == singles, rounded, singles)


def _hashable(value: object) -> object:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return "; ".join(sorted(f'"{w}"' if {*w} & {*",;"} else w for w in map(word, value))) or "none"
    return str(value) if isinstance(value, dict) else value


def word(value: object) -> str:
    """A level's name, as a knowledge base spells it."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return numeral(float(value))
    return str(value).strip()


def columns_of(frame: Any) -> list[Series]:
    if not all(frame.shape):
        raise XshellError("No cases are given.")
    if frame.shape[1] > MAX_COLUMNS:
        raise XshellError(f"The frame has more than the limit of {MAX_COLUMNS:,} columns.")
    pairs = frame.items() if hasattr(frame, "iloc") else zip(frame.columns, frame.get_columns(), strict=True)
    return [Series(name, place, values) for place, (name, values) in enumerate(pairs)]


def frame_table(frame: Any, reading: Reading) -> Table:
    columns = columns_of(frame)
    [(name, count)] = Counter(fold(column.name) for column in columns).most_common(1)
    if count > 1:
        raise XshellError(f"Several columns of the frame are named {name}. Rename or drop all but one.")
    reading = replace(reading, decimal=reading.decimal or "point")
    return Table(Path("the cases"), columns, np.arange(1, frame.shape[0] + 1), reading)


def frame_like(frame: Any, columns: Mapping[str, Sequence[object]]) -> Any:
    """A frame of the same library, and in pandas with the same index. None is a missing value."""
    if not hasattr(frame, "iloc"):
        import polars

        return polars.DataFrame(dict(columns))
    import pandas

    arrays = {
        name: pandas.Series(values, dtype="boolean" if bool in map(type, values) else None).array
        for name, values in columns.items()
    }
    return pandas.DataFrame(arrays, index=frame.index)
