"""PyPI has no tf2_msgs. The node handles `/tf` as bytes, so any unbounded type can carry them."""

from std_msgs.msg import String as TFMessage

__all__ = ["TFMessage"]
