"""Keeping DDS on this host."""

import os
from functools import cache
from pathlib import Path

from rfseg_ros.ros.transport import profile_variable

LOOPBACK_ONLY = [
    *("unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"),
    'ip link set lo up; mount -t tmpfs none /dev/shm; exec "$@"',
    "sh",
]
"""Runs the command after it with only loopback, to try the usual transports."""

# Away from the low domains, in which a robot's own nodes on this host are likely to be.
_FIRST_DOMAIN, _DOMAINS, _STRIDE = 50, 180, 61


def unused_domain(folder: Path = Path("/dev/shm")) -> str:
    """One whose discovery port has no file: a killed process may leave one that nobody hears on."""
    taken = {path.name.rpartition("_port")[2] for path in folder.glob("fast*_port*")}
    domains = [_FIRST_DOMAIN + (os.getpid() + _STRIDE * n) % _DOMAINS for n in range(_DOMAINS)]
    return str(next((each for each in domains if str(7400 + 250 * each) not in taken), domains[0]))


_own_domain = cache(unused_domain)  # which all processes that this one starts must share


def isolated_environment() -> dict[str, str]:
    """The variables under which a ROS process has shared memory as its only transport."""
    profile = str(Path(__file__).with_name("shared_memory_only.xml"))
    domain = _own_domain()
    if os.environ.get("FASTDDS_DEFAULT_PROFILES_FILE") == profile:
        # Isolated already, as under a test: a new domain might be that of the test beside it.
        domain = os.environ.get("ROS_DOMAIN_ID", domain)
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
        "FASTRTPS_DEFAULT_PROFILES_FILE": "",
        profile_variable(): profile,
        # Each of these could add a network transport to the profile's.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "FASTDDS_ENVIRONMENT_FILE": "",
        "ROS2_EASY_MODE": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DOMAIN_ID": domain,
    }
