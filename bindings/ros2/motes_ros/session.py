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

STATIC = "/tf_static"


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


class Session:
    """`tracker` is None until every map has come."""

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
            if self.tracker:
                self.tracker.reload(scenario)
            else:
                self.tracker = motes.Tracker(scenario)
        self._preamble, self._is_saved = preamble, False

    def take(self, message: Message, received: int) -> None:
        """Take a map, static transforms, or a source's message."""
        if message.topic in self.sources:
            if all(own.topic != message.topic for own in self._preamble):
                self._adopt([*self._preamble, message])
            if self.tracker:
                self.tracker.push_message(
                    message.topic, message.kind, received, message.data, message.definition
                )
        elif message not in self._preamble:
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
