"""A real rclpy node that plays camera and subscriber to a node in another process."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections import defaultdict

import pytest

rclpy = pytest.importorskip("rclpy")

from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from rfseg_ros.ros.harness.isolation import isolated_environment
from rfseg_ros.ros.outputs.image_messages import to_message

TIMEOUT = 120  # seconds; only a failing test waits this long


def node_command(name="segmentation_node"):
    return [sys.executable, "-m", "rfseg_ros.ros.main", name, "--ros-args"]


def with_profile(path):
    """The environment, with this Fast DDS profile under the names that the distribution reads."""
    names = [name for name, value in os.environ.items() if value and name.endswith("PROFILES_FILE")]
    return os.environ | dict.fromkeys(names, str(path))


def unconfigured(**variables):
    """The environment of a user who has not set DDS up. Only for use in a network namespace."""
    confining = isolated_environment()
    return {name: value for name, value in os.environ.items() if name not in confining} | variables


def image_message(frame, seconds=0.0, encoding="bgr8"):
    message = to_message(frame, encoding)
    message.header.frame_id = "optical"
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
    return message


def pixels(message):
    return CvBridge().imgmsg_to_cv2(message)


class Rig:
    def __init__(self, log):
        self.namespace, self.log, self.process = f"/test_{uuid.uuid4().hex}", log, None
        self.context = rclpy.Context()
        self.context.init()
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.log.touch()
        self._processes = []
        self.received = defaultdict(list)
        self.listen("/diagnostics", DiagnosticArray)

    def run(self, command, **options):
        """`process` is the latest."""
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        self._processes.append(self.process)

    def start(self, *arguments, name="segmentation_node", namespace=None, **parameters):
        settings = [word for pair in parameters.items() for word in ("-p", "{}:={}".format(*pair))]
        self.run(
            [
                *node_command(name),
                "-r",
                f"__ns:={namespace or self.namespace}",
                *arguments,
                *settings,
            ]
        )

    def listen(self, topic, kind=Image, qos=20):
        self.node.create_subscription(kind, topic, self.received[topic].append, qos)

    def camera(self, topic="image", kind=Image, reliable=True):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        camera = self.node.create_publisher(kind, topic, QoSProfile(depth=20, reliability=policy))
        self.wait(camera.get_subscription_count)
        return camera

    def wait(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not (outcome := condition()):
            assert not self.process or self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            self.executor.spin_once(timeout_sec=0.02)
        return outcome

    def status(self, name=""):
        """The node's next diagnostics, by which time discovery has settled too."""
        reports = self.received["/diagnostics"]
        reports.clear()
        now = self.node.get_clock().now().nanoseconds

        def fresh():
            for report in reports:
                stamp = report.header.stamp.sec * 10**9 + report.header.stamp.nanosec
                if (
                    report.status[0].name.startswith(f"{self.namespace}/{name}")
                    and not 0 < stamp < now
                ):
                    return report.status[0]
            return None

        status = self.wait(fresh)
        return {"level": status.level, "message": status.message} | {
            pair.key: pair.value for pair in status.values
        }

    def exchange(self, camera, message, *topics):
        """Publish a frame, and return what each topic answers."""
        queues = [self.received[topic] for topic in topics or ["segmentation/mask"]]
        camera.publish(message)
        self.wait(lambda: all(queues))
        return [queue.pop(0) for queue in queues]

    def call(self, kind, service, node="segmentation_node", **request):
        client = self.node.create_client(kind, f"{node}/{service}")
        self.wait(client.service_is_ready)
        return self.wait(client.call_async(kind.Request(**request)).result)

    def set(self, node="segmentation_node", **values):
        """Returns why the node refused, or nothing."""
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        answer = self.call(
            SetParametersAtomically, "set_parameters_atomically", node, parameters=parameters
        )
        assert answer.result.successful != bool(answer.result.reason)
        return answer.result.reason

    def until_status(self, text, name=""):
        def matching():
            status = self.status(name)
            return text in status["message"] and status

        return self.wait(matching)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        try:
            return self.process.wait(TIMEOUT)
        finally:
            self.process.kill()

    def close(self):
        for self.process in self._processes:  # noqa: B020
            self.stop()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()
