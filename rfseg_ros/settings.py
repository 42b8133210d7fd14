"""Every setting, once: the command line's options and the node's parameters follow from these."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from rfseg_ros.errors import InputError
from rfseg_ros.setting_types import Settings, setting, settings_in

DEFAULT_MODEL, DEFAULT_TEACHER = "street", "facebook/dinov2-small"
REALTIME_STAGES, MAX_STAGES = 2, 32
MAX_MESSAGE_PIXELS, MAX_FILE_PIXELS = 8192**2, 16384**2
FEWEST_GROUND_CELLS, MOST_GROUND_CELLS = 5, 1000  # from the robot to the grid's edge
VIEWS = "forward", "overhead"
SCALES, WORKING_SIDES = (0.01, 2.0), (32, 2048)  # the least and the most
_WIDEST_ANGLES = 2 * math.pi, 1.9, 2 * math.pi  # roll, pitch and yaw; more is meant as degrees


@dataclass(frozen=True)
class MaskSettings(Settings):
    smoothing: bool = setting(
        True, "Smooth class scores across the image, except with a context model.", live=True
    )
    min_confidence: float = setting(
        0.0,
        "Label a pixel 255 where its class is less probable than this.",
        limits=(0.0, 1.0),
        live=True,
    )
    min_region: int = setting(
        0,
        "Give a region of fewer mask pixels than this the class of its largest neighbour.",
        limits=(0, 1_000_000),
        live=True,
    )
    blind_check: bool = setting(
        True, "Label 255 a frame, or a part of one, that has no usable picture.", live=True
    )
    familiarity_check: bool = setting(
        True, "Lower the confidence where a frame is unlike the training images.", live=True
    )


@dataclass(frozen=True)
class SegmenterSettings(MaskSettings):
    preset: str = setting(
        "default",
        "Shrink frames further to halve the time (fast), or run every stage (accurate).",
        choices=("fast", "default", "accurate"),
    )
    stages: int = setting(
        REALTIME_STAGES,
        "Take at most this many of the model's stages: more are slower and more accurate.",
        limits=(1, MAX_STAGES),
    )
    quadtree: bool = setting(True, "Treat a uniform image block as one, to save time.", live=True)
    max_variance: float = setting(
        49.0,
        "Split a quadtree model's superpixel while its intensity variance exceeds this.",
        limits=(0.0, 16384.0),
        live=True,
    )
    propagation: bool = setting(
        True, "Start each frame from the scores of the previous one.", live=True
    )
    max_intensity_change: float = setting(
        5.0,
        "Distrust the previous scores of a block whose intensity has changed by more than this.",
        limits=(0.0, 255.0),
        live=True,
    )
    refresh_period: int = setting(
        4,
        "Classify a block that does not change afresh once in this many frames.",
        limits=(1, 100),
        live=True,
    )
    smallest_block: int = setting(
        1,
        "Never split a quadtree model's superpixel of at most this many cells a side.",
        limits=(1, 16),
    )
    smoothing_rule: str = setting(
        "auto",
        "Smooth up to image edges, or over neighbouring superpixels; auto chooses by the model.",
        choices=("auto", "edges", "neighbours"),
    )
    propagation_rule: str = setting(
        "auto",
        "Make a quadtree model compare with the last classification (drift) or frame (paper).",
        choices=("auto", "drift", "paper"),
    )
    trees: int = setting(
        0, "Take at most this many trees of a quadtree model; 0 takes all.", limits=(0, 1024)
    )
    baseline_stride: int = setting(
        0,
        "Run a quadtree model on pixels this far apart, not on superpixels; 0 is off.",
        limits=(0, 64),
    )

    def with_smoothing_rule(self, rule: str) -> "SegmenterSettings":
        """With this in place of auto."""
        return replace(self, smoothing_rule=rule) if self.smoothing_rule == "auto" else self


PROPAGATION_SETTINGS = "max_intensity_change", "refresh_period", "propagation_rule"
QUADTREE_MODEL_SETTINGS = (
    "max_variance",
    "smallest_block",
    "propagation_rule",
    "trees",
    "baseline_stride",
)


@dataclass(frozen=True)
class AnytimeSettings(MaskSettings):
    stride: int = setting(
        1, "Run a context model on pixels this far apart in the reduced frame.", limits=(1, 64)
    )


@dataclass(frozen=True)
class TrainingSettings(Settings):
    method: str = setting(
        "boosted",
        "The kind of forest: the default, or either paper's.",
        choices=("boosted", "quadtree", "context"),
    )
    stages: int = setting(
        0,
        "The number of stages; 0 suits it to the amount of data, or the paper.",
        limits=(0, MAX_STAGES),
    )
    trees: int = setting(
        0,
        "The trees of each stage; 0 suits them to the amount of data, or the paper.",
        limits=(0, 1024),
    )
    view: str = setting(
        "auto",
        "Whether the camera looks ahead, or down at any heading; auto decides from the labels.",
        choices=("auto", *VIEWS),
    )
    size: str = setting(
        "", "The size at which images are labelled, such as 960x540; unset, at most about 480x360."
    )
    scale: float = setting(
        0.0,
        "Label images of any size at this share of their resolution, in place of a fixed size.",
        limits=(0.0, SCALES[1]),
    )
    context: bool = setting(True, "Let each stage read the class maps of the one before it.")
    class_weights: str = setting(
        "", "Make the labels of some classes count more or less, such as 'rock=3, sky=0.5'."
    )
    noisy_labels: bool = setting(
        False, "Train for rough outlines and labels that are often wrong; it needs many images."
    )
    seed: int = setting(0, "The same seed and data give the same model.", limits=(0, 2**32 - 1))
    lab: bool = setting(True, "Either paper's forest: use CIELab, not RGB.")
    fixed_box: bool = setting(
        True, "Quadtree forest: centre each test's first box on the superpixel."
    )
    gaussians: int = setting(
        2, "Quadtree forest: spatial Gaussians for each class in a leaf.", limits=(0, 2)
    )
    superpixels: bool = setting(True, "Quadtree forest: learn from superpixels, not single pixels.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, methods in _METHODS_WITH.items():
            if self.method not in methods:
                self.refuse_changed([name], f"to the method {self.method}")
        if self.working_size() and self.scale:
            raise InputError("give either a size or a scale, not both")
        if 0 < self.scale < SCALES[0]:
            raise InputError(f"scale must be from {SCALES[0]} to {SCALES[1]}, not {self.scale}")

    def working_size(self) -> tuple[int, int] | None:
        """The width and height that `size` gives."""
        if not self.size:
            return None
        match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", self.size)
        least, most = WORKING_SIDES
        if not match or not all(least <= int(side) <= most for side in match.groups()):
            raise InputError(
                f"size must be a width and a height from {least} to {most}, such as 960x540,"
                f" not {self.size!r}{'; for larger images, give a scale' if match else ''}"
            )
        return int(match[1]), int(match[2])


_METHODS_WITH = {
    **dict.fromkeys(["stages", "context"], ("boosted", "context")),
    **dict.fromkeys(["class_weights", "noisy_labels", "view", "size", "scale"], ("boosted",)),
    "lab": ("quadtree", "context"),
    **dict.fromkeys(["fixed_box", "gaussians", "superpixels"], ("quadtree",)),
}


@dataclass(frozen=True)
class CameraSettings(Settings):
    bit_depth: int = setting(
        0,
        "How many low bits of 16-bit frames the camera fills, from 8 up; 0 infers it.",
        limits=(0, 16),
        live=True,
    )
    encoding: str = setting(
        "", "The frames' true encoding, such as yuyv, if their driver mislabels them.", live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.bit_depth < 8:
            raise InputError(f"bit_depth must be 0, or from 8 to 16, not {self.bit_depth}")


@dataclass(frozen=True)
class IgnoreSettings(Settings):
    ignore_mask: str = setting(
        "", "The path of an image whose white pixels, such as a bonnet, are labelled 255."
    )


@dataclass(frozen=True)
class CostSettings(Settings):
    costs: str = setting(
        "", "Ground costs by class name, such as 'road=0, verge=60, sky=unknown'.", is_list=True
    )


@dataclass(frozen=True)
class GridSettings(CostSettings):
    resolution: float = setting(0.1, "The side of a cell, in metres.", limits=(0.005, 100.0))
    max_range: float = setting(
        10.0, "How far the grid reaches from the robot, in metres.", limits=(0.1, 10000.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 * FEWEST_GROUND_CELLS <= self.side <= 2 * MOST_GROUND_CELLS:
            raise InputError(
                f"max_range must be {FEWEST_GROUND_CELLS} to {MOST_GROUND_CELLS} times the"
                f" resolution, not {self.side // 2}"
            )

    @property
    def side(self) -> int:
        """Of the grid, in cells."""
        return 2 * round(self.max_range / self.resolution)


@dataclass(frozen=True)
class GroundSettings(GridSettings):
    memory: float = setting(
        20.0, "Forget a cell this many seconds after it was last seen.", limits=(0.0, 86400.0)
    )
    ground_plane: str = setting(
        "auto",
        "Whether the ground is at the height of base_frame or of odom_frame, as for a UAV.",
        choices=("auto", "base", "odom"),
    )


@dataclass(frozen=True)
class LandingSettings(Settings):
    landing_radius: float = setting(
        2.0,
        "Announce a landing site only with free ground this many metres around it.",
        limits=(0.01, 10000.0),
    )


@dataclass(frozen=True)
class MountSettings(Settings):
    camera_mount: str = setting(
        "",
        "The camera's x, y, z, roll, pitch and yaw on base_frame, in metres and radians.",
        is_list=True,
    )
    rectified: bool = setting(False, "The camera's images are rectified, as on image_rect.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mount_values()

    def mount_values(self) -> list[float]:
        """Empty if there is no camera_mount."""
        values = [math.nan]
        with suppress(ValueError):
            values = list(map(float, re.findall(r"[^\s,\[\]]+", self.camera_mount)))
        if len(values) not in (0, 6) or not math.isfinite(sum(values)):
            raise InputError(
                f"camera_mount must be [x, y, z, roll, pitch, yaw], not {self.camera_mount!r}"
            )
        if any(abs(angle) > most for angle, most in zip(values[3:], _WIDEST_ANGLES, strict=False)):
            raise InputError(f"camera_mount's angles must be in radians, not {values[3:]}")
        return values


@dataclass(frozen=True)
class FrameSettings(Settings):
    base_frame: str = setting("base_link", "The robot's frame, with its origin on the ground.")
    odom_frame: str = setting("odom", "The fixed frame in TF, in which the ground is remembered.")


@dataclass(frozen=True)
class OperationSettings(IgnoreSettings):
    model: str = setting(DEFAULT_MODEL, "The name of a bundled model, or the path of a model file.")
    managed: bool = setting(False, "Be a lifecycle node, and wait for a manager to activate it.")
    input_timeout: float = setting(
        1.0,
        "Report WARN after this many seconds without a frame, and ERROR after three times that.",
        limits=(0.01, 3600.0),
        live=True,
    )


@dataclass(frozen=True)
class NodeSettings(OperationSettings):
    transport: str = setting(
        "auto",
        "Read image (raw) or image/compressed; auto takes compressed only if raw has no publisher.",
        choices=("auto", "raw", "compressed"),
    )
    enabled: bool = setting(True, "Label frames; if false, only count them.", live=True)
    max_rate: float = setting(
        0.0,
        "Label at most this many frames a second; 0 sets no limit.",
        limits=(0.0, 10000.0),
        live=True,
    )
    output_scale: float = setting(
        1.0,
        "The size of the output, as a share of the frame's width and height.",
        limits=(0.01, 1.0),
    )
    max_latency_ms: float = setting(
        250.0,
        "Report WARN if the 99th percentile of latency passes this, and ERROR if the median does.",
        limits=(0.0, 60000.0),
        live=True,
    )


@dataclass(frozen=True)
class ReplaySettings(Settings):
    input: str = setting("", "A bag, a video or a folder of images.")
    topic: str = setting("", "A bag's image topic, if it has several.")
    rate: float = setting(
        1.0, "The speed, as a multiple of the recording's own.", limits=(0.001, 1000.0)
    )
    loop: bool = setting(False, "Start again at the end.")
    record: str = setting("", "A new .mcap file for the nodes' masks and confidence.")
    subscribers: int = setting(1, "Wait until this many subscribe to the images.", limits=(0, 100))


@dataclass(frozen=True)
class DeadlineSettings(Settings):
    deadline_ms: float = setting(
        0.0,
        "Stop refining this long after a frame has arrived; 0 sets no deadline.",
        limits=(0.0, 60000.0),
        live=True,
    )


@dataclass(frozen=True)
class SteeringSettings(Settings):
    speed: float = setting(0.5, "The top speed, in metres a second.", limits=(0.0, 10.0))
    radius: float = setting(
        0.3, "Of the circle around base_link that holds the robot, in metres.", limits=(0.01, 10.0)
    )
    margin: float = setting(
        0.15, "Keep this many metres between the robot and obstacles.", limits=(0.0, 10.0)
    )
    look_ahead: float = setting(4.0, "The length of a path, in metres.", limits=(0.1, 12.0))
    blind_range: float = setting(
        1.2,
        "Cross unknown ground only within this many metres, which the camera cannot see.",
        limits=(0.0, 100.0),
    )


@dataclass(frozen=True)
class CommandSettings(Settings):
    max_age: float = setting(
        0.5, "Stop when the grid or the odometry is older, in seconds.", limits=(0.01, 60.0)
    )
    stamped: bool = setting(False, "Publish TwistStamped on cmd_vel, not Twist.")


NODE_GROUPS: dict[str, tuple[type[Settings], ...]] = {
    "segmentation_node": (NodeSettings, CameraSettings, SegmenterSettings),
    "anytime_node": (NodeSettings, CameraSettings, AnytimeSettings, DeadlineSettings),
    "ground_node": (
        OperationSettings,
        GroundSettings,
        LandingSettings,
        MountSettings,
        FrameSettings,
    ),
    "driver_node": (SteeringSettings, CommandSettings),
    "replay_node": (ReplaySettings, CameraSettings),
}
NODE_PARAMETERS = settings_in(*NODE_GROUPS["segmentation_node"], *NODE_GROUPS["anytime_node"])
GROUND_PARAMETERS = settings_in(GroundSettings, LandingSettings, MountSettings, FrameSettings)
