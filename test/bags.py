"""Bags as recorders write them."""

from dataclasses import replace

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from rfseg_ros.recordings.message_types import (
    CAMERA_INFO,
    COMPRESSED_VIDEO,
    FFMPEG_PACKET,
    ODOMETRY,
    type_store,
)

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
FIRST_STAMP, PERIOD, DELAY = 1_700_000_000_000_000_000, 100_000_000, 7_000_000
_DRIVING_TOPICS = {
    "/a/camera_info": CAMERA_INFO,
    "/camera/camera_info": CAMERA_INFO,
    "/wheels/odom": ODOMETRY,
}


def write_bag(
    path, frames, storage="mcap", compression=None, topics=("/camera/image_raw",), driving=False
):
    """A frame is a BGR array, or the encoding of a message to get wrong.

    A robot that is `driving` goes 0.5 m a frame. Its camera is the synthetic street's.
    """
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
        others = {
            topic: writer.add_connection(topic, kind, typestore=store)
            for topic, kind in (_DRIVING_TOPICS.items() if driving else ())
        }
        for number, frame in enumerate(frames):
            stamp = FIRST_STAMP + number * PERIOD
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = store.types["std_msgs/msg/Header"](*sequence, time, "optical")
            text = store.types[chatter.msgtype]("hello")
            writer.write(chatter, stamp, serialize(text, chatter.msgtype))
            for topic, other in others.items():
                message = _driving_message(store, topic, header, number)
                writer.write(other, stamp, serialize(message, other.msgtype))
            for camera, kind in zip(cameras, kinds, strict=True):
                message = store.types[kind](header, *_fields(frame, kind))
                writer.write(camera, stamp + DELAY, serialize(message, kind))
    return path


def _driving_message(store, topic, header, number):
    def new(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    if topic.endswith("camera_info"):
        focal = 153.6 if topic == "/camera/camera_info" else 1.0
        matrix = np.array([[focal, 0, 95.5, 0], [0, focal, 71.5, 0], [0, 0, 1, 0]])
        matrices = np.zeros(5), matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
        region = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        return new("sensor_msgs/CameraInfo", header, 144, 192, "plumb_bob", *matrices, 0, 0, region)
    pose = new(
        "geometry_msgs/Pose",
        new("geometry_msgs/Point", number / 2, 0, 0),
        new("geometry_msgs/Quaternion", 0, 0, 0, 1),
    )
    still, unknown = new("geometry_msgs/Vector3", 0, 0, 0), np.zeros(36)
    twist = new(
        "geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", still, still), unknown
    )
    return new(
        "nav_msgs/Odometry",
        replace(header, frame_id="odom"),
        "base_link",
        new("geometry_msgs/PoseWithCovariance", pose, unknown),
        twist,
    )


def _fields(frame, kind):
    if isinstance(frame, str):
        return 1, 1, frame, 0, 4, np.zeros(4, np.uint8)
    if kind == COMPRESSED:
        return "rgb8; png compressed bgr8", cv2.imencode(".png", frame)[1].ravel()
    height, width, *_ = frame.shape
    if frame.dtype == np.uint16:
        encoding, data = "mono16" if frame.ndim == 2 else "bgr16", frame.ravel().view(np.uint8)
        return height, width, encoding, 0, len(data) // height, data
    return height, width, "rgb8", 0, 3 * width, frame[..., ::-1].ravel()


def serialized_image(frame, is_ros1):
    store = type_store(is_ros1)
    time = store.types["builtin_interfaces/msg/Time"](5, 0)
    header = store.types["std_msgs/msg/Header"](*[0] * is_ros1, time, "optical")
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    return bytes(serialize(store.types[RAW](header, *_fields(frame, RAW)), RAW))


def encode_stream(frames, codec, key_period):
    """With frames out of order, and the parameter sets before each key frame."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width, _ = frames[0].shape
    encoder.pix_fmt, encoder.framerate = "yuv420p", 10
    settings = f"keyint={key_period}:scenecut=0:open-gop=0:bframes=1:b-adapt=0:repeat-headers=1"
    encoder.options = {f"{codec[3:]}-params": settings + ":log-level=none" * (codec == "libx265")}
    pictures = [av.VideoFrame.from_ndarray(frame, "bgr24") for frame in frames]
    for number, picture in enumerate(pictures):
        picture.pts = number
    return [packet for picture in [*pictures, None] for packet in encoder.encode(picture)]


def write_stream_bag(path, packets, kind, codec):
    store, name = type_store(), {"libx264": "h264", "libx265": "h265"}[codec]
    with rosbag2.Writer(path, version=9) as writer:
        connection = writer.add_connection("/camera/video", kind, typestore=store)
        for number, packet in enumerate(packets):
            stamp, data = FIRST_STAMP + packet.pts * PERIOD, np.frombuffer(packet, np.uint8)
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = store.types["std_msgs/msg/Header"](time, "optical")
            fields = {
                COMPRESSED: (header, name, data),
                FFMPEG_PACKET: (header, 0, 0, codec, packet.pts, 0, False, data),
                COMPRESSED_VIDEO: (time, "optical", data, name),
            }[kind]
            message = store.serialize_cdr(store.types[kind](*fields), kind)
            writer.write(connection, FIRST_STAMP + number * PERIOD, message)
    return path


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
