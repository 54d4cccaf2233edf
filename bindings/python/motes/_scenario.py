"""A scenario as plain data, which pickles and so can travel to another machine."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import FileError

PathLike = str | os.PathLike[str]


def to_toml(value: Any) -> str:
    """One value as TOML."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        pairs = (f"{to_toml(str(key))} = {to_toml(item)}" for key, item in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(to_toml, value)) + "]"
    if isinstance(value, str | bool | os.PathLike):
        return json.dumps(value, ensure_ascii=False, default=os.fspath)
    if isinstance(value, int | float):
        return repr(value)
    raise TypeError(f"a scenario cannot hold {value!r}")


def to_csv(table: Any) -> bytes:
    """A frame or a dict of arrays as a log, with no digit lost."""
    if any(name is not None for name in getattr(getattr(table, "index", None), "names", ())):
        table = table.reset_index()
    names = list(table.keys())
    arrays = [np.asarray(table[name]) for name in names]
    if any(array.ndim != 1 for array in arrays):
        raise ValueError("each column of a log must have one dimension")
    cells = [(array.astype(str) if array.dtype.kind == "M" else array).tolist() for array in arrays]
    text = io.StringIO()
    csv.writer(text).writerows([names, *zip(*cells, strict=True)])
    return text.getvalue().encode()


@dataclass(frozen=True)
class Scenario:
    """A scenario file with any changes to it. Each method returns a changed copy.

    Mistakes show when it is used, as a `FileError` that quotes the line.
    """

    text: str = field(repr=False)
    path: Path
    changes: tuple[tuple[str, str], ...] = ()
    folder: Path | None = None
    supplied: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)

    @classmethod
    def open(cls, path: PathLike) -> Scenario:
        """Read a file. The names of logs are relative to its folder."""
        try:
            return cls.from_text(Path(path).read_text(encoding="utf-8-sig"), path)
        except (OSError, UnicodeError) as cause:
            raise FileError(f"{path}: {cause}") from cause

    @classmethod
    def from_text(cls, text: str, path: PathLike = "scenario.toml") -> Scenario:
        """Take TOML as if it were the file at `path`."""
        return cls(text, Path(path).absolute())

    @classmethod
    def from_dict(cls, tables: Mapping[str, Any], path: PathLike = "scenario.toml") -> Scenario:
        """Take a dict shaped like the file. `version` may be left out."""
        items = {"version": 1, **tables}.items()
        return cls.from_text("".join(f"{key} = {to_toml(value)}\n" for key, value in items), path)

    def set(self, key: str, value: Any) -> Scenario:
        """Give a dotted key a value, as in `set("filter.particles", 500)`."""
        return replace(self, changes=(*self.changes, (key, to_toml(value))))

    def data(self, folder: PathLike) -> Scenario:
        """Make the names of logs relative to this folder."""
        return replace(self, folder=Path(folder).absolute())

    def supply(self, name: str, log: Any) -> Scenario:
        """Stand in for the file of this name: with a frame, a dict of arrays, bytes or a path."""
        if isinstance(log, str | os.PathLike):
            log = Path(log).read_bytes()
        contents = log if isinstance(log, bytes) else to_csv(log)
        return replace(self, supplied=(*self.supplied, (name, contents)))


def resolve(scenario: Scenario | PathLike, data: Data = None) -> Scenario:
    """The scenario that a command's first two arguments describe."""
    resolved = scenario if isinstance(scenario, Scenario) else Scenario.open(scenario)
    if not isinstance(data, Mapping):
        return resolved if data is None else resolved.data(data)
    for name, log in data.items():
        resolved = resolved.supply(name, log)
    return resolved


Data = PathLike | Mapping[str, Any] | None
