"""Bags as recorders write them."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
FIRST_STAMP, PERIOD, DELAY = 1_700_000_000_000_000_000, 100_000_000, 7_000_000


def write_bag(path, frames, storage="mcap", compression=None, topics=("/camera/image_raw",)):
    """A frame is a BGR array, or the encoding of a message to get wrong."""
    if storage == "ros1":
        store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
        serialize, sequence = store.serialize_ros1, [0]
        writer.chunk_threshold = 1
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        store, plugin = get_typestore(Stores.ROS2_JAZZY), rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        serialize, sequence = store.serialize_cdr, []
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        chatter = writer.add_connection("/chatter", "std_msgs/msg/String", typestore=store)
        kinds = [COMPRESSED if each.endswith("compressed") else RAW for each in topics]
        cameras = [
            writer.add_connection(*each, typestore=store)
            for each in zip(topics, kinds, strict=True)
        ]
        for number, frame in enumerate(frames):
            stamp = FIRST_STAMP + number * PERIOD
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = store.types["std_msgs/msg/Header"](*sequence, time, "optical")
            text = store.types[chatter.msgtype]("hello")
            writer.write(chatter, stamp, serialize(text, chatter.msgtype))
            for camera, kind in zip(cameras, kinds, strict=True):
                message = store.types[kind](header, *_fields(frame, kind))
                writer.write(camera, stamp + DELAY, serialize(message, kind))
    return path


def _fields(frame, kind):
    if isinstance(frame, str):
        return 1, 1, frame, 0, 4, np.zeros(4, np.uint8)
    if kind == COMPRESSED:
        return "rgb8; png compressed bgr8", cv2.imencode(".png", frame)[1].ravel()
    height, width, _ = frame.shape
    return height, width, "rgb8", 0, 3 * width, frame[..., ::-1].ravel()


def read_bag(path):
    """Each topic's pairs of log time and message, by the definitions that the bag stores."""
    topics = {}
    with AnyReader([path]) as reader:
        for connection, logged, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append((logged, message))
    return topics


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
