#!/bin/sh
# Tests the node in a network of its own, whose only interface is the loopback. It needs iproute2, and a Python
# with the motes package and requirements.txt.
set -eu
cd "$(dirname "$0")"
export FASTDDS_DEFAULT_PROFILES_FILE="$PWD/loopback.xml" ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT
export PYTHONPATH="$PWD/..:$PWD/stand_ins" MOTES_ISOLATED=1
[ "$(id -u)" = 0 ] && user= || user=--map-root-user
exec unshare --net $user sh -c 'ip link set lo up multicast off && exec timeout 300 python -m pytest -q "$@"' - "$@"
