"""A ROS 2 node that runs a motes scenario."""
