"""Nodes on DDS's usual transports, in network namespaces that reach nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from live import TIMEOUT, node_command, unconfigured

from rfseg_ros.ros import transport
from rfseg_ros.ros.harness.isolation import LOOPBACK_ONLY

ROOT = Path(__file__).parents[2]
# Each frame is sent once, so a lost one shows. The wait is long, as speed is not the point.
EXCHANGE = """
import pathlib, subprocess, sys, time, rclpy
from rclpy.qos import qos_profile_sensor_data as best_effort
from sensor_msgs.msg import Image

def answered(frame, seconds):
    masks.clear()
    camera.publish(frame)
    end = time.monotonic() + seconds
    while not masks and time.monotonic() < end:
        rclpy.spin_once(node, timeout_sec=0.05)
    return bool(masks)

def black(width, height):
    pixels = bytes(3 * width * height)
    return Image(width=width, height=height, step=3 * width, encoding="bgr8", data=pixels)

process, masks = subprocess.Popen(sys.argv[1:]), []
try:
    rclpy.init()
    node = rclpy.create_node("camera")
    camera = node.create_publisher(Image, "image", best_effort)
    node.create_subscription(Image, "segmentation/mask", masks.append, best_effort)
    while not answered(black(8, 8), 0.5):
        assert process.poll() is None
    print(sum(answered(black(1280, 720), 1) and masks[0].width == 1280 for _ in range(20)))
finally:
    process.terminate()
    process.wait()
"""
# A second interface, whose other end is in the same namespace, counts what the node sends out.
COUNT_SENT = """
echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6 || true
ip link add eth0 type veth peer eth1
ip address add 10.77.0.1/24 dev eth0
ip link set eth0 up; ip link set eth1 up
until ip link show eth0 | grep -q "state UP"; do sleep 0.1; done
mkfifo /dev/shm/log
"$@" 2> /dev/shm/log &
(grep -m 1 -q "No frames"; kill $!; cat > /dev/null) < /dev/shm/log
awk '/eth0/ {print $11}' /proc/net/dev
"""


def isolated(*command, **variables):
    if subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True).returncode:
        pytest.skip("network namespaces need root or user namespaces, and iproute2")
    environment = unconfigured(**variables)
    return int(
        subprocess.check_output([*LOOPBACK_ONLY, *command], env=environment, timeout=TIMEOUT)
    )


@pytest.mark.parametrize(
    "variables", [{}, {"ROS_LOCALHOST_ONLY": "1"}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}]
)
def test_large_frames_and_masks_arrive_between_best_effort_peers(variables):
    if transport.receive_buffer_limit() < 4 << 20:
        pytest.skip("net.core.rmem_max is too low for large frames")
    assert isolated(sys.executable, "-c", EXCHANGE, *node_command(), **variables) >= 18


def test_a_node_reaches_the_network_only_where_ros_allows_it():
    def sent(**variables):
        return isolated("sh", "-ec", COUNT_SENT, "sh", *node_command(), **variables)

    assert sent() > 0
    assert sent(ROS_LOCALHOST_ONLY="1") == 0
    # The way to confine a node, in the distributions that have it and in Humble.
    confined = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    if os.environ.get("ROS_DISTRO") == "humble":
        confined = {"ROS_LOCALHOST_ONLY": "1"}
    assert sent(**confined) == 0
    shipped = {transport.profile_variable(): str(ROOT / "config/large_images.xml")}
    assert sent(**confined, **shipped) == 0
    assert "UDP" not in (ROOT / "config/large_images.xml").read_text()


@pytest.mark.parametrize(
    ("name", "value", "is_users"),
    [
        ("FASTRTPS_DEFAULT_PROFILES_FILE", "own.xml", True),
        ("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA", True),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp", True),
        ("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp", False),
        ("ROS_DISCOVERY_SERVER", "TCPv4:[127.0.0.1]:42100", True),
        ("ROS_DISCOVERY_SERVER", "127.0.0.1:11811", False),
    ],
)
def test_a_users_own_transports_are_left_alone(name, value, is_users):
    program = """import os, pathlib
from rfseg_ros.ros import transport
with transport.image_transports():
    print(profile := os.environ.get(transport.profile_variable(), "").removesuffix("own.xml"))
assert not pathlib.Path(profile).is_file()"""
    environment = unconfigured(**{name: value})
    profile = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert bool(profile.strip()) != is_users


def test_a_low_kernel_limit_gives_the_command_that_the_readme_has():
    command = f"sudo sysctl -w net.core.rmem_max={transport.RECEIVE_BUFFER}"
    assert command in transport.advice_on_losses("", 212992)
    assert command in (ROOT / "README.md").read_text()
    assert "sysctl" not in transport.advice_on_losses("", transport.RECEIVE_BUFFER)
    if (limit := Path("/proc/sys/net/core/rmem_max")).exists():
        expected = min(int(limit.read_text()), transport.RECEIVE_BUFFER)
        assert transport.receive_buffer_limit() == expected
