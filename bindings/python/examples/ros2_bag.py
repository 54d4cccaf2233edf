"""Replay a ROS 2 bag's Odometry and NavSatFix through a tracker: `ros2_bag.py SCENARIO BAG`.

The scenario needs a `unicycle` motion and a sensor `gps`. Reading the bag needs `rosbags`.
"""

import sys
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

import motes

ODOMETRY, FIX = "nav_msgs/msg/Odometry", "sensor_msgs/msg/NavSatFix"


def stamp(message: Any) -> int:
    """When it was measured, which is not when it arrived."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def on_odometry(tracker: motes.Tracker, message: Any) -> None:
    twist = message.twist.twist
    tracker.push("motion", stamp(message), [twist.linear.x, twist.angular.z])


def on_fix(tracker: motes.Tracker, message: Any) -> None:
    if message.status.status >= 0:  # -1 means no fix
        tracker.push("gps", stamp(message), [message.latitude, message.longitude])


def track(scenario: Path, bag: Path) -> motes.Tracker:
    tracker, callbacks = motes.Tracker(scenario), {ODOMETRY: on_odometry, FIX: on_fix}
    with AnyReader([bag], default_typestore=get_typestore(Stores.LATEST)) as reader:
        for connection, _, raw in reader.messages():
            if callback := callbacks.get(connection.msgtype):
                callback(tracker, reader.deserialize(raw, connection.msgtype))
    return tracker


if __name__ == "__main__":
    finished = track(Path(sys.argv[1]), Path(sys.argv[2]))
    for name in finished.components:
        print(name, finished.estimate()[name])
    print("health", finished.health()["verdict"])
