"""Time the reading of bags beside the `rosbags` package: `recordings.py [GIGABYTES]`.

The bags are simulated. The last one, of 10 GB by default, is nearly all images.
"""

import math
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measure import MOTES, build, in_turns, print_table, usage
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

MESSAGES = 300_000
IMAGE_BYTES = 1 << 20
SCENARIO = """version = 1
initial = { x = 0, y = 0, heading = 0 }
[motion]
model = "unicycle"
file = "FILE"
topic = "/odom"
noise = { forward = 0.01, slip = 0.01, turn = 0.01 }
"""


def write(path: Path, count: int, images: int = 0) -> None:
    """Odometry at 100 Hz, with the images spread evenly through it. The name gives the format."""
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    pack = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    storage = rosbag2.StoragePlugin["SQLITE3" if "sqlite" in path.name else "MCAP"]

    def make(name: str, *fields: Any) -> Any:
        return store.types[name.replace("/", "/msg/")](*fields)

    stamp = make("builtin_interfaces/Time", 0, 0)
    header = make("std_msgs/Header", *[0] * is_ros1, stamp, "odom")
    linear, angular = (make("geometry_msgs/Vector3", 0, 0, 0) for _ in range(2))
    point, turn = make("geometry_msgs/Point", 0, 0, 0), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
    pose = make("geometry_msgs/Pose", point, turn)
    twist = make("geometry_msgs/Twist", linear, angular)
    pose = make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
    twist = make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
    odometry = make("nav_msgs/Odometry", header, "base_link", pose, twist)
    pixels = np.random.default_rng(0).integers(0, 256, IMAGE_BYTES, np.uint8)
    image = make("sensor_msgs/Image", header, 1024, 1024, "mono8", 0, 1024, pixels)
    writer: Any = (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=storage)
    )
    with writer:
        topics = [
            (writer.add_connection(name, message.__msgtype__, typestore=store), message)
            for name, message in [("/odom", odometry), ("/camera", image)]
        ]
        for index in range(count):
            time = 1_700_000_000 * 10**9 + index * 10**7
            stamp.sec, stamp.nanosec = divmod(time, 10**9)
            linear.x, angular.z = 1 + 0.1 * math.sin(index / 50), 0.1 * math.cos(index / 70)
            for topic, message in topics[: 1 + (index * images % count < images)]:
                writer.write(topic, time, pack(message, message.__msgtype__))


def read_with_rosbags(path: Path) -> None:
    """Gather the three columns that motes does."""
    rows = []
    with AnyReader([path]) as reader:
        wanted = [topic for topic in reader.connections if topic.topic == "/odom"]
        for topic, _, packed in reader.messages(wanted):
            message: Any = reader.deserialize(packed, topic.msgtype)
            stamp, twist = message.header.stamp, message.twist.twist
            rows.append((stamp.sec * 10**9 + stamp.nanosec, twist.linear.x, twist.angular.z))


def scenario_for(bag: Path) -> Path:
    scenario = bag.with_name("scenario.toml")
    scenario.write_text(SCENARIO.replace("FILE", bag.name))
    return scenario


def compare(bag: Path) -> list[str]:
    write(bag, MESSAGES)
    timers = [
        lambda: usage(MOTES, "check", scenario_for(bag)).cpu_seconds,
        lambda: usage(sys.executable, __file__, "--rosbags", bag).cpu_seconds,
    ]
    own, peer = in_turns(5, timers)
    return [bag.name, f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}"]


def replay_images(bag: Path, gigabytes: float) -> list[str]:
    images = int(gigabytes * 1e9 / IMAGE_BYTES)
    # A child's peak memory counts its parent's, so another process does the writing.
    usage(sys.executable, __file__, "--images", bag, images)
    run = usage(MOTES, "replay", scenario_for(bag), "--out", bag.with_name("out"))
    shutil.rmtree(bag) if bag.is_dir() else bag.unlink()
    return [bag.name, f"{run.cpu_seconds:.1f}", f"{run.bytes / 1e6:.0f}"]


def main(gigabytes: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bags = [Path(scratch, name) for name in ["ros1.bag", "mcap", "sqlite"]]
        rows = [replay_images(bag, gigabytes) for bag in bags]
        print_table([f"{gigabytes:g} GB of images", "CPU s", "MB"], rows)
        rows = [compare(bag) for bag in bags]
        print_table([f"{MESSAGES:,} messages", "motes, CPU s", "rosbags", "Ratio"], rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--rosbags", bag]:
            read_with_rosbags(Path(bag))
        case ["--images", bag, images]:
            write(Path(bag), 10 * int(images), int(images))
        case size:
            build()
            main(float(size[0]) if size else 10)
