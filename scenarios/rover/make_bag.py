"""Writes the rover's simulated odometry and fixes as run.mcap. It needs the `rosbags` package."""

import csv
import shutil
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

HERE = Path(__file__).parent
STORE = get_typestore(Stores.LATEST)
START = 1_700_000_000 * 10**9


def make(name: str, *fields: object) -> Any:
    return STORE.types[name.replace("/", "/msg/")](*fields)


def wheels(header: object, row: dict[str, str]) -> Any:
    rates = [(round(float(row["v"]), 3), 0, 0), (0, 0, round(float(row["w"]), 4))]
    twist = make("geometry_msgs/Twist", *(make("geometry_msgs/Vector3", *own) for own in rates))
    return make("geometry_msgs/TwistStamped", header, twist)


def fix(header: object, row: dict[str, str]) -> Any:
    place, covariance = (float(row["lat"]), float(row["lon"]), 520), 1.5**2 * np.eye(3).ravel()
    status = make("sensor_msgs/NavSatStatus", 0, 1)
    return make("sensor_msgs/NavSatFix", header, status, *place, covariance, 2)


def main() -> None:
    messages = []
    for topic, file, message in [
        ("/wheel/twist", "odom.csv", wheels),
        ("/gps/fix", "gps.csv", fix),
    ]:
        for row in csv.DictReader((HERE / file).read_text().splitlines()):
            time = START + int(Decimal(row["t"]) * 10**9)
            stamp = make("builtin_interfaces/Time", *divmod(time, 10**9))
            messages.append(
                (time, topic, message(make("std_msgs/Header", stamp, "base_link"), row))
            )
    with tempfile.TemporaryDirectory() as folder:
        bag = Writer(Path(folder, "run"), version=9, storage_plugin=StoragePlugin.MCAP)
        bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with bag:
            kinds = {topic: own.__msgtype__ for _, topic, own in messages}
            topics = {
                name: bag.add_connection(name, kinds[name], typestore=STORE) for name in kinds
            }
            for time, topic, own in sorted(messages, key=lambda entry: entry[0]):
                bag.write(topics[topic], time, STORE.serialize_cdr(own, kinds[topic]))
        shutil.copy(Path(folder, "run/run.mcap"), HERE)


if __name__ == "__main__":
    main()
