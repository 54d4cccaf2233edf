"""The online tracker of many targets."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._tracker import Estimate, Online


@dataclass(frozen=True, eq=False)
class Target:
    """One track. Its `id` is never used again."""

    id: int
    existence: float
    """The probability that it is a real target."""
    is_confirmed: bool
    label: str | None
    """The id that detections gave it."""
    detection: tuple[int, float] | None
    """The likeliest detection of the latest scan to be its own, and the probability of that."""
    estimate: Estimate


class TargetTracker(Online[_native.TargetTracker]):
    """Many targets, for a scenario that has `targets`. It gives the same bits as a replay."""

    _make = _native.TargetTracker

    def push(self, source: str, time: int, rows: ArrayLike, ids: Iterable[object] = ()) -> bool:
        """Take a scan: a row for each detection, or none. Returns False if it came too late."""
        table = np.asarray(rows, np.float64)
        columns = self._native.columns(source)
        if table.ndim > 1 and table.size and table.shape[1:] != (len(columns),):
            raise ValueError(
                f"each row needs the columns {columns}, but the shape is {table.shape}"
            )
        values = table.ravel().tolist()
        return self._native.push(source, time, values, ["" if i is None else str(i) for i in ids])

    def targets(self) -> list[Target]:
        """The tracks after the latest scan, in the order of their ids."""
        size = len(self.components)
        return [
            Target(
                *own[:5],
                Estimate(self.components, np.array(own[5]), np.reshape(own[6], (size, size))),
            )
            for own in self._native.targets()
        ]
