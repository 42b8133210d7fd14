"""Unpacking a bag's messages by our own definitions, since Humble's bags store none."""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rfseg_ros.images.encodings import COMPRESSED_VIDEO, FFMPEG_PACKET

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
LABEL_INFO, VISION_CLASS = "vision_msgs/msg/LabelInfo", "vision_msgs/msg/VisionClass"
CAMERA_INFO, ODOMETRY = "sensor_msgs/msg/CameraInfo", "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

_VIDEO = "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, string format"
_ROS1_FIELDS = {
    FFMPEG_PACKET: "std_msgs/Header header, uint8[] data, int32 width, int32 height,"
    " string encoding",
    COMPRESSED_VIDEO: _VIDEO,
}
_ROS2_FIELDS = {
    FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding,"
    " uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
    COMPRESSED_VIDEO: _VIDEO,
    VISION_CLASS: "uint16 class_id, string class_name",
    LABEL_INFO: "std_msgs/Header header, vision_msgs/VisionClass[] class_map, float32 threshold",
}


@cache
def type_store(is_ros1: bool = False) -> Any:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    for kind, fields in (_ROS1_FIELDS if is_ros1 else _ROS2_FIELDS).items():
        store.register(get_types_from_msg(fields.replace(", ", "\n"), kind))
    return store


def unpack(data: bytes, kind: str, is_ros1: bool) -> Any:
    """None if the message is damaged."""
    store = type_store(is_ros1)
    try:
        if not is_ros1:
            return store.deserialize_cdr(data, kind)
        # Like ROS 1 itself, pass over further bytes: RealSense's recorder appends a float.
        definition = store.get_msgdef(kind)
        return definition.deserialize_ros1(data, 0, definition.cls, store)[0]
    except Exception:  # rosbags raises several kinds
        return None
