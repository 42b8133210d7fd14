"""Fast DDS transports that carry whole images. Imports no ROS.

By default, Fast DDS passes a message through its sender's shared memory, which is smaller than one
frame. We cannot change the camera's, but a node that offers only UDP to receive on makes the camera
bypass it. The node's own images go out through shared memory of its own, which is large enough.
"""

import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from tempfile import NamedTemporaryFile

from rfseg_ros.errors import warn

RECEIVE_BUFFER = 16 << 20
_SHARED_MEMORY = "/dev/shm"
_SMALLEST_SEGMENT, _LARGEST_SEGMENT = 512 << 10, 32 << 20
_SEGMENT_WITHOUT_IMAGES = 8 << 20
_SEGMENTS_TO_FIT = 8  # a container may have only 64 MB for all of its processes
_PROFILE_VARIABLES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_TRANSPORT_VARIABLES = "FASTDDS_BUILTIN_TRANSPORTS", "FASTDDS_ENVIRONMENT_FILE", "ROS2_EASY_MODE"

# ROS adds its discovery range and static peers to this, but it would not restrict the interfaces.
# maxMessageSize keeps its default: above it, Jazzy corrupts large messages.
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>rfseg_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>{segment}</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>rfseg_udp</transport_id>
      <type>UDPv4</type>
      <sendBufferSize>{buffer}</sendBufferSize>
      <receiveBufferSize>{buffer}</receiveBufferSize>
      {interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rfseg" is_default_profile="true">
    <rtps>
      {locators}
      <userTransports>
        <transport_id>rfseg_shared_memory</transport_id>
        <transport_id>rfseg_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
"""
_UDP_ONLY = "<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>"
_LOOPBACK = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"


def profile_variable() -> str:
    """Kilted renamed it, and warns of the old name."""
    is_kilted_or_later = os.environ.get("ROS_DISTRO", "") >= "kilted" or any(
        distributions(name="ros-kilted-rclpy")
    )
    return _PROFILE_VARIABLES[0] if is_kilted_or_later else _PROFILE_VARIABLES[1]


@cache
def users_configuration() -> str:
    """The variable or file by which the user has chosen the transports, as first found."""
    if "fastrtps" not in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return "RMW_IMPLEMENTATION"
    for name in *_PROFILE_VARIABLES, *_TRANSPORT_VARIABLES:
        if os.environ.get(name):
            return name
    if re.search("(?i)tcp|v6|::", os.environ.get("ROS_DISCOVERY_SERVER", "")):
        return "ROS_DISCOVERY_SERVER"
    for name in "DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml":
        if Path(name).is_file():
            return name
    return ""


@contextmanager
def image_transports(hears_cameras: bool = True) -> Iterator[None]:
    """Give the transports to a process's first node, which must be created inside the block."""
    with ExitStack() as stack:
        if not users_configuration():
            try:
                profile = stack.enter_context(NamedTemporaryFile("w", dir=_SHARED_MEMORY))
                print(_profile(hears_cameras), file=profile, flush=True)
            except OSError as error:
                warn(f"large frames will be lost, as {_SHARED_MEMORY} is not writable: {error}")
            else:
                os.environ[variable := profile_variable()] = profile.name
                stack.callback(os.environ.pop, variable)
        yield


def _profile(hears_cameras: bool) -> str:
    room = shutil.disk_usage(_SHARED_MEMORY).free // _SEGMENTS_TO_FIT
    return _PROFILE.format(
        segment=min(
            max(room, _SMALLEST_SEGMENT),
            _LARGEST_SEGMENT if hears_cameras else _SEGMENT_WITHOUT_IMAGES,
        ),
        buffer=RECEIVE_BUFFER,
        locators=_UDP_ONLY if hears_cameras else "",  # our own nodes have room to send in
        interfaces=_LOOPBACK if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else "",
    )


def receive_buffer_limit() -> int:
    """net.core.rmem_max, up to the size that we ask for. A container's /proc may not show it."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2  # Linux doubles it


def advice_on_losses(configuration: str, buffer_limit: int) -> str:
    """What to do about frames that go missing, given the results of the two functions above."""
    advice = []
    if buffer_limit < RECEIVE_BUFFER:
        advice.append(
            f"the kernel limits receive buffers to {buffer_limit} bytes, so run"
            f" `sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER}` and restart this node"
        )
    if configuration:
        advice.append(f"check that the transport chosen by {configuration} suits large images")
    return "; also ".join(advice) or "check the link to the camera, or use its compressed topic"
