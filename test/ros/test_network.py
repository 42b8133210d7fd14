"""A camera, the node and a planner on three hosts: network namespaces joined only to each other."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from live import TIMEOUT, node_command, unconfigured

ROOT = Path(__file__).parents[2]
HOSTS = "camera", "robot", "planner"
PRINT_COMMANDS = """
import rclpy, geometry_msgs.msg as messages
rclpy.init()
node = rclpy.create_node("wheels")
node.create_subscription(messages.Twist, "cmd_vel", lambda t: print(t.linear.x > 0, flush=True), 1)
rclpy.spin(node)
"""
# Fast DDS tells hosts apart by their machine id, and within one it would use shared memory.
OWN_HOST = """
mount -t tmpfs none /dev/shm
[ ! -e /etc/machine-id ] || mount --bind "$0" /etc/machine-id
exec "$@"
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


@pytest.fixture
def network():
    """The prefix of the namespaces' names. `switch` holds a bridge with a port for each host."""
    prefix = f"rfseg{uuid.uuid4().hex[:6]}"
    with ExitStack() as stack:
        try:
            for name in "switch", *HOSTS:
                ip(f"netns add {prefix}{name}")
                stack.callback(ip, f"netns delete {prefix}{name}")
            ip(f"-n {prefix}switch link add name hub up type bridge mcast_snooping 0")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces need root and iproute2")
        for number, host in enumerate(HOSTS, 1):
            cable = f"type veth peer eth0 netns {prefix}{host}"
            ip(f"-n {prefix}switch link add {host} up master hub {cable}")
            for command in (
                f"address add 10.77.0.{number}/24 dev eth0",
                "link set eth0 up",
                "link set lo up",
            ):
                ip(f"-n {prefix}{host} {command}")
        yield prefix


def test_output_resumes_when_a_cut_link_is_restored(network, dataset, model_path, tmp_path):
    log = tmp_path / "wheels.log"

    def start(host, *command, **options):
        if not (identity := tmp_path / host).exists():
            identity.write_text(uuid.uuid4().hex + "\n")
        inside = ["ip", "netns", "exec", network + host, "sh", "-ec", OWN_HOST, identity, *command]
        process = stack.enter_context(subprocess.Popen(inside, env=unconfigured(), **options))
        stack.callback(process.kill)
        return process

    def await_wheels(moving):
        deadline, seen = time.monotonic() + TIMEOUT, len(log.read_text())
        while f"{moving}\n" * 3 not in log.read_text()[seen:]:
            assert time.monotonic() < deadline
            assert all(each.poll() is None for each in processes)
            time.sleep(0.05)

    with ExitStack() as stack:
        frames, example = dataset / "images", ROOT / "examples/follow_road.py"
        processes = [
            start(
                "camera", *node_command("replay_node"), "-p", f"input:={frames}", "-p", "loop:=true"
            ),
            start("robot", *node_command(), "-p", f"model:={model_path}"),
            start(
                "planner",
                "sh",
                "-c",
                '"$0" "$1" --ros-args -p max_age:=1e10 & exec "$0" -c "$2"',
                sys.executable,
                example,
                PRINT_COMMANDS,
                stdout=stack.enter_context(log.open("w")),
                start_new_session=True,
            ),
        ]
        stack.callback(os.killpg, processes[-1].pid, 9)
        await_wheels(moving=True)
        # The second cut outlasts the 20 s after which Fast DDS forgets a participant.
        for host, seconds in ("camera", 0), ("robot", 22):
            ip(f"-n {network}switch link set {host} down")
            await_wheels(moving=False)
            time.sleep(seconds)
            ip(f"-n {network}switch link set {host} up")
            await_wheels(moving=True)
