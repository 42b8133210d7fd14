"""Which segmenters run a model. Only the papers' forests cannot run in both."""

from typing import Any, Literal

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import Model
from rfseg_ros.segmentation.anytime import AnytimeSegmenter
from rfseg_ros.segmentation.realtime import Segmenter
from rfseg_ros.setting_types import Settings, settings_in
from rfseg_ros.settings import PROPAGATION_SETTINGS, AnytimeSettings, SegmenterSettings

AnySegmenter = Segmenter | AnytimeSegmenter
_GROUPS: dict[type[AnySegmenter], type[Settings]] = {
    Segmenter: SegmenterSettings,
    AnytimeSegmenter: AnytimeSettings,
}


def choose_segmenters(
    model: Model,
    wanted: Literal["all", "quickest", "best"] = "all",
    sequence: bool = False,
    ignored: Array | None = None,
    **settings: Any,
) -> list[AnySegmenter]:
    """Of those that can run the model, the real-time one first, each with its own settings.

    Scores propagate only in a `sequence` of frames. A changed setting without effect is refused.
    """
    kinds: list[type[AnySegmenter]] = []
    if model.is_realtime:
        kinds.append(Segmenter)
    if model.refinements:
        kinds.append(AnytimeSegmenter)
    kinds = {"all": kinds, "quickest": kinds[:1], "best": kinds[-1:]}[wanted]
    _refuse_unused(settings, kinds, sequence)
    if not sequence:
        settings = settings | {"propagation": False}
    return [kind(model, ignored=ignored, **_own(settings, _GROUPS[kind])) for kind in kinds]


def _own(settings: dict[str, Any], group: type[Settings]) -> dict[str, Any]:
    return {each.name: settings[each.name] for each in group.describe() if each.name in settings}


def _refuse_unused(
    settings: dict[str, Any], kinds: list[type[AnySegmenter]], sequence: bool
) -> None:
    defaults = {each.name: each.default for each in settings_in(*_GROUPS.values())}
    used = {each.name for kind in kinds for each in _GROUPS[kind].describe()}
    for name, value in settings.items():
        if name not in defaults:
            raise InputError(f"there is no setting {name!r}")
        # Switching a step off is no mistake where that step does not exist.
        if name not in used and value != defaults[name] and value is not False:
            maps = "the real-time mask" if Segmenter in kinds else "anytime masks"
            raise InputError(f"{name} does not apply to {maps}")
    realtime = SegmenterSettings(**_own(settings, SegmenterSettings))
    if not sequence:
        case = "to unrelated images; pass --sequence if they are consecutive frames"
        realtime.refuse_changed(PROPAGATION_SETTINGS, case)
    if not realtime.propagation:
        realtime.refuse_changed(PROPAGATION_SETTINGS, "without propagation")
    if not realtime.quadtree:
        realtime.refuse_changed(["max_variance", "smallest_block"], "without the quadtree")
