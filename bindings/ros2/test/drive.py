"""A simulated drive round a room, as ROS messages and as the bag of them."""

import math

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

SECOND = 10**9
START = 1000 * SECOND
STORE = get_typestore(Stores.LATEST)
TF = "tf2_msgs/msg/TFMessage"
MOUNT = 0.4
# The odometry's frame in the map's.
ODOM = (3.0, 2.0, 0.5)
KINDS = {
    "/odom": "nav_msgs/msg/Odometry",
    "/scan": "sensor_msgs/msg/LaserScan",
    "/map": "nav_msgs/msg/OccupancyGrid",
    "/tf": TF,
    "/tf_static": TF,
}
SCENARIO = """version = 1
initial = { x = "normal(3, 0.1)", y = "normal(2, 0.1)", heading = "normal(0.5, 0.05)" }
sensors.laser = { model = "laser", file = "run", topic = "/scan", map.topic = "/map", noise = 0.1 }
filter = { particles = 4000, recovery = 6 }

[motion]
model = "unicycle"
file = "run"
topic = "/odom"
noise = { forward = 0.05, slip = 0.05, turn = 0.05 }
"""


def header(time, frame):
    return Header(stamp=Time(sec=time // SECOND, nanosec=time % SECOND), frame_id=frame)


def is_wall(x, y):
    return (abs(x - 5) > 4.9) | (abs(y - 4) > 3.9) | (x < 3) & (y > 6) | (x > 8) & (y < 1)


def grid(shift=0.0):
    message = OccupancyGrid(header=header(START, "map"))
    message.info.resolution, message.info.width, message.info.height = 0.1, 100, 80
    message.info.origin.position.x = shift
    y, x = np.mgrid[0.05:8:0.1, 0.05:10:0.1]
    message.data = (100 * is_wall(x, y)).ravel().tolist()
    return serialize_message(message)


def transform(time, parent, child, x, y, turn):
    def make(name, *fields):
        return STORE.types[name.replace("/", "/msg/")](*fields)

    pose = make(
        "geometry_msgs/Transform",
        make("geometry_msgs/Vector3", x, y, 0),
        make("geometry_msgs/Quaternion", 0, 0, math.sin(turn / 2), math.cos(turn / 2)),
    )
    top = make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(time, SECOND)), parent)
    stamped = make("geometry_msgs/TransformStamped", top, child, pose)
    return bytes(STORE.serialize_cdr(make("tf2_msgs/TFMessage", [stamped]), TF))


def arc(time, x=0.0, y=0.0, turn=0.0):
    """Where 0.5 m/s and 0.25 rad/s lead from a pose."""
    end = turn + 0.25 * (time - START) / SECOND
    return x + 2 * (math.sin(end) - math.sin(turn)), y - 2 * (math.cos(end) - math.cos(turn)), end


def scan(time):
    x, y, turn = arc(time, *ODOM)
    x, y = x + MOUNT * math.cos(turn), y + MOUNT * math.sin(turn)
    angles, reach = turn - 3 + 0.125 * np.arange(48)[:, None], np.arange(0, 13, 0.02)
    ranges = reach[is_wall(x + reach * np.cos(angles), y + reach * np.sin(angles)).argmax(axis=1)]
    message = LaserScan(header=header(time, "laser"), ranges=(ranges + 0.04).tolist())
    message.angle_min, message.angle_increment, message.range_max = -3.0, 0.125, 20.0
    return serialize_message(message)


def preamble():
    mount = transform(START, "base_link", "laser", MOUNT, 0, 0)
    return [("/map", START, grid()), ("/tf_static", START, mount)]


def messages(steps):
    for step in steps:
        time = START + step * SECOND // 10
        wheels = Odometry(header=header(time, "odom"), child_frame_id="base_link")
        wheels.twist.twist.linear.x, wheels.twist.twist.angular.z = 0.5, 0.25
        # Nav2's frames, with the fixed joint repeated as some publishers do.
        yield "/tf", time, transform(time, "base_footprint", "base_link", 0, 0, 0)
        yield "/tf", time, transform(time, "odom", "base_footprint", *arc(time))
        yield "/odom", time, serialize_message(wheels)
        if step % 2:
            yield "/scan", time + SECOND // 50, scan(time + SECOND // 50)


def write_bag(path, records):
    with Writer(path, version=Writer.VERSION_LATEST, storage_plugin=StoragePlugin.MCAP) as bag:
        topics = {
            name: bag.add_connection(name, kind, typestore=STORE) for name, kind in KINDS.items()
        }
        for topic, time, data in records:
            bag.write(topics[topic], time, data)
