"""The transforms on `/tf`, which the node reads and writes in their serialised form."""

import bisect
import math
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

SECOND = 10**9
Planar = tuple[float, float, float]


class Transform(NamedTuple):
    """`pose` is a position, and then a quaternion's x, y, z and w."""

    time: int
    parent: str
    child: str
    pose: Sequence[float]


def heading(x: float, y: float, z: float, w: float) -> float:
    """The yaw of a quaternion."""
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def spatial(x: float, y: float, turn: float) -> list[float]:
    """A planar pose as a position and a quaternion."""
    return [x, y, 0.0, 0.0, 0.0, math.sin(turn / 2), math.cos(turn / 2)]


def _product(a: Sequence[float], b: Sequence[float]) -> list[float]:
    """The product of two quaternions."""
    vector = [
        a[3] * b[i] + a[i] * b[3] + a[j] * b[k] - a[k] * b[j]
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1))
    ]
    return [*vector, a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]]


def compose(outer: Sequence[float], inner: Sequence[float]) -> list[float]:
    """Where a frame is, given its pose in another and that one's own."""
    turn = outer[3:]
    arm = _product(_product(turn, [*inner[:3], 0.0]), [-turn[0], -turn[1], -turn[2], turn[3]])
    return [*(outer[axis] + arm[axis] for axis in range(3)), *_product(turn, inner[3:])]


def inverse(pose: Sequence[float]) -> list[float]:
    """The parent's pose in the child."""
    back = [0.0, 0.0, 0.0, -pose[3], -pose[4], -pose[5], pose[6]]
    return compose(back, [-pose[0], -pose[1], -pose[2], 0.0, 0.0, 0.0, 1.0])


def serialise(transform: Transform) -> bytes:
    """A `TFMessage` of one transform. CDR aligns each number to its own size."""
    body = struct.pack("<IiI", 1, *divmod(transform.time, SECOND))
    for name in (transform.parent.encode(), transform.child.encode()):
        body += bytes(-len(body) % 4) + struct.pack("<I", len(name) + 1) + name + b"\0"
    return b"\0\1\0\0" + body + bytes(-len(body) % 8) + struct.pack("<7d", *transform.pose)


def deserialise(data: bytes) -> Iterator[Transform]:
    """The transforms of a `TFMessage`."""
    order, body, place = "<" if data[1] else ">", data[4:], 4
    for _ in range(struct.unpack_from(order + "I", body)[0]):
        seconds, nanoseconds = struct.unpack_from(order + "iI", body, place)
        place, names = place + 8, []
        for _ in range(2):
            place += -place % 4 + 4
            (length,) = struct.unpack_from(order + "I", body, place - 4)
            names.append(body[place : place + length].decode().rstrip("\0").lstrip("/"))
            place += length
        place += -place % 8 + 56
        pose = struct.unpack_from(order + "7d", body, place - 56)
        yield Transform(seconds * SECOND + nanoseconds, names[0], names[1], pose)


class Odometer:
    """The odometry's recent poses."""

    def __init__(self) -> None:
        self._poses: deque[tuple[int, Planar]] = deque(maxlen=1000)

    def add(self, transform: Transform) -> None:
        """Take the newest, and forget any that a clock has left in the future."""
        while self._poses and self._poses[-1][0] >= transform.time:
            self._poses.pop()
        x, y, _, *quaternion = transform.pose
        self._poses.append((transform.time, (x, y, heading(*quaternion))))

    def near(self, time: int) -> tuple[int, Planar] | None:
        """The pose at this time, or else the nearest that there is, with its own time."""
        later = bisect.bisect_left(self._poses, time, key=lambda own: own[0])
        if later in (0, len(self._poses)):
            return self._poses[-1 if later else 0] if self._poses else None
        (start, (x, y, turn)), (end, last) = self._poses[later - 1], self._poses[later]
        share = (time - start) / (end - start)
        turn += share * math.remainder(last[2] - turn, math.tau)
        return time, (x + share * (last[0] - x), y + share * (last[1] - y), turn)
