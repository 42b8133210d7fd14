"""A node that starts by itself or, with the parameter managed, when a lifecycle manager says so."""

import uuid
from collections.abc import Collection
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.lifecycle.node import LifecycleNodeMixin
from rclpy.node import Node

from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.settings import NODE_GROUPS, OperationSettings

_HEARTBEAT_PERIOD, _HEARTBEAT_TIMEOUT = 0.1, 4.0  # seconds, as in Nav2's own servers


class ManagedNode(LifecycleNodeMixin, Node):
    """It is complete from the start, and its parameters can change, so configuring does nothing."""

    def __init__(self, name: str, **options: Any) -> None:
        Node.__init__(self, name, **options)
        self._values = Parameters(self, NODE_GROUPS[name], self._apply_settings)
        self.is_active = not self._values[OperationSettings].managed
        if not self.is_active:
            LifecycleNodeMixin.__init__(self)
            self._bond = Bond(self)
            service = self._service_change_state
            service.callback = partial(self._change_state_if_possible, service.callback)

    def _apply_settings(self, names: Collection[str]) -> None:
        """Take on the values that were set, or raise an `InputError` and go on as before."""
        raise NotImplementedError

    def _change_state_if_possible(self, change: Any, request: Any, response: Any) -> Any:
        """Before Kilted, rclpy ends a node that is asked for a transition that it cannot make."""
        for id_, label, *_ in self._state_machine.available_transitions:
            if request.transition.label == label or request.transition.id == id_:
                return change(request, response)
        return response

    def on_activate(self, _: Any) -> Any:
        self.is_active = True
        self._bond.start()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> Any:
        self.is_active = False
        self._bond.end()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate


class Bond:
    """Our half of a bond with Nav2's lifecycle manager.

    bondpy beats from a thread of its own, so it would go on while the node hangs.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._status = node, None
        try:
            from bond.msg import Status
        except ImportError:
            node.get_logger().warning("bond is not installed, so the manager needs bond_timeout 0")
            return
        self._status = Status(
            id=node.get_name(),
            heartbeat_period=_HEARTBEAT_PERIOD,
            heartbeat_timeout=_HEARTBEAT_TIMEOUT,
        )
        self._publisher = node.create_publisher(Status, "bond", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_HEARTBEAT_PERIOD, self._beat, clock=steady)
        self._timer.cancel()

    def start(self) -> None:
        if self._status:
            self._status.instance_id, self._status.active = str(uuid.uuid4()), True
            self._timer.reset()

    def end(self) -> None:
        if self._status and self._status.active:
            self._status.active = False
            self._beat()
            self._timer.cancel()

    def _beat(self) -> None:
        assert self._status
        self._status.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(self._status)
