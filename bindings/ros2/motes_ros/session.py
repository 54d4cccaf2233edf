"""A scenario's tracker, fed by messages in place of a bag.

A replay takes the map and the sensors' mounts from its bag. Here the messages that say those things
are kept as a small recording, the preamble, which stands in for the bag. So both go by one reader.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mcap.exceptions import McapError
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

import motes

from . import transforms

STATIC, MOVING = "/tf_static", "/tf"


@dataclass(frozen=True)
class Message:
    """A serialised message, with its type and the definition of that."""

    topic: str
    kind: str
    definition: str
    data: bytes


def pack(messages: list[Message]) -> bytes:
    """Messages as an MCAP file."""
    file = io.BytesIO()
    writer = Writer(file, compression=CompressionType.NONE)
    writer.start("ros2")
    channels: dict[str, int] = {}
    for own in messages:
        if own.topic not in channels:
            schema = writer.register_schema(own.kind, "ros2msg", own.definition.encode())
            channels[own.topic] = writer.register_channel(own.topic, "cdr", schema)
        writer.add_message(channels[own.topic], 0, own.data, 0)
    writer.finish()
    return file.getvalue()


def unpack(contents: bytes) -> list[Message]:
    """The reverse of `pack`."""
    records = make_reader(io.BytesIO(contents)).iter_messages(log_time_order=False)
    return [
        Message(channel.topic, schema.name, schema.data.decode(), message.data)
        for schema, channel, message in records
        if schema
    ]


def joints(message: Message) -> set[tuple[str, str]]:
    """The parent and the child of each transform in a message."""
    return {(own.parent, own.child) for own in transforms.deserialise(message.data)}


class Session:
    """`tracker` is None until every map has come. `frames` is as `Scenario.frames` gives it."""

    def __init__(
        self, scenario: motes.Scenario, checkpoint: Path | None, warn: Callable[[str], object]
    ) -> None:
        for key, _, file in scenario.topics():
            scenario = scenario if file else scenario.set(f"{key}.file", "live.mcap")
        named = scenario.topics()
        self.maps = {topic for key, topic, _ in named if key.endswith(".map")}
        self.sources = {topic for key, topic, _ in named if not key.endswith(".map")}
        self.motion = next((topic for key, topic, _ in named if key == "motion"), None)
        if not self.sources:
            raise ValueError(f"{scenario.path}: no source has a `topic` to subscribe to")
        self.tracker: motes.Tracker | None = None
        self._scenario, self._checkpoint = scenario, checkpoint
        self._files = {file for _, _, file in named}
        self._preamble: list[Message] = []
        self._is_saved = False
        self._joints: set[tuple[str, str]] = set()
        self.frames: dict[str, list[float]] = {}
        if checkpoint and checkpoint.exists():
            try:
                self._adopt(unpack(Path(f"{checkpoint}.mcap").read_bytes()))
                if self.tracker:
                    self.tracker.restore(checkpoint.read_bytes())
            except (OSError, McapError, ValueError, motes.Error) as error:
                warn(f"starting afresh, since {checkpoint} cannot be resumed: {error}")
        if not self.tracker:
            self._adopt([])

    def _adopt(self, preamble: list[Message]) -> None:
        if self.maps <= {own.topic for own in preamble}:
            scenario, contents = self._scenario, pack(preamble)
            for file in self._files:
                scenario = scenario.supply(file, contents)
            fresh = motes.Tracker(scenario)
            # An antenna's mount can bring states of its own, and then there is no going on.
            if self.tracker and self.tracker.components == fresh.components:
                self.tracker.reload(scenario)
            else:
                self.tracker = fresh
            self.frames = scenario.frames()
        self._preamble, self._is_saved = preamble, False
        self._joints = {joint for own in preamble if own.topic == MOVING for joint in joints(own)}

    def _learn(self, message: Message) -> None:
        """Keep a message that says something new of the robot."""
        self._adopt([*self._preamble, message])

    def take(self, message: Message, received: int) -> None:
        """Take a map, transforms, or a source's message."""
        if message.topic == MOVING and not joints(message) <= self._joints:
            self._learn(message)
        if message.topic in self.sources:
            if all(own.topic != message.topic for own in self._preamble):
                self._learn(message)
            if self.tracker:
                self.tracker.push_message(
                    message.topic, message.kind, received, message.data, message.definition
                )
        elif message.topic != MOVING and message not in self._preamble:
            kept = [own for own in self._preamble if own.topic != message.topic]
            self._adopt([*(self._preamble if message.topic == STATIC else kept), message])

    def save(self) -> None:
        """Write the checkpoint, and beside it the preamble that it was made under."""
        if self._checkpoint and self.tracker:
            if not self._is_saved:
                partial = Path(f"{self._checkpoint}.partial")
                partial.write_bytes(pack(self._preamble))
                partial.replace(f"{self._checkpoint}.mcap")
                self._is_saved = True
            self.tracker.save(self._checkpoint)
