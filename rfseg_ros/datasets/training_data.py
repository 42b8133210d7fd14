"""Opening a dataset to train on, which may write a class list and the class ids into it."""

from collections.abc import Callable, Sequence

from rfseg_ros.datasets import class_ids
from rfseg_ros.datasets.class_lists import Entry, write_class_list
from rfseg_ros.datasets.classes import list_classes, make_labelmap
from rfseg_ros.datasets.dataset import Dataset
from rfseg_ros.datasets.labelmap import key
from rfseg_ros.datasets.labelme import Drawings
from rfseg_ros.datasets.layouts import Layout
from rfseg_ros.datasets.masks import Masks
from rfseg_ros.errors import warn
from rfseg_ros.settings import CameraSettings


class TrainingData(Dataset):
    """Classes keep their ids among the `earlier` names, or else those of the last training."""

    def __init__(
        self,
        layout: Layout,
        ignored: Sequence[str],
        unpainted: str | None,
        earlier: Sequence[str],
        camera: CameraSettings | None = None,
    ) -> None:
        entries = list_classes(layout)
        self._ids_file = None
        if not (layout.archive or _has_own_order(layout)):
            self._ids_file = layout.root / class_ids.FILE_NAME
        self._earlier, self._origin = _if_related(earlier, entries), "the earlier model"
        if self._ids_file and not self._earlier:
            saved = class_ids.read_ids(self._ids_file) or []
            self._earlier, self._origin = _if_related(saved, entries), str(self._ids_file)
        labelmap = make_labelmap(layout, entries, ignored, unpainted, earlier=self._earlier)
        super().__init__(layout, labelmap, camera)
        self._is_unrelated = bool(earlier) and not self._earlier
        self._was_told = bool(unpainted)
        self._class_names = [each.name for each in labelmap.classes]
        if layout.labels.needs_names and not (layout.class_list or layout.usual_classes):
            if layout.archive:
                warn("the classes have no names; unzip the dataset, and train writes a class list")
            else:
                write_class_list(layout.root, entries)
        self._warn_of_changed_ids()

    def describe_choices(self, tell: Callable[[str], None]) -> None:
        """What was decided for the user."""
        if not self._was_told and (line := self._describe_unpainted()):
            tell(line)
        if self._is_unrelated:
            tell("The earlier model has other classes, so their ids are not kept")
        if self._earlier and (self.labelmap.is_reordered or self._earlier != self._class_names):
            ids = ", ".join(f"{id_} {each}" for id_, each in enumerate(self._class_names))
            tell(f"Class ids follow {self._origin}: {ids}")

    def save_ids(self, tell: Callable[[str], None]) -> None:
        """For the next model, whatever its name."""
        if self._ids_file and class_ids.write_ids(self._ids_file, self._class_names):
            tell(f"Noted the class ids in {self._ids_file}, so that later models keep them")

    def _describe_unpainted(self) -> str | None:
        meaning, name = self.labelmap.meaning, self.labelmap.rest.name
        if meaning == "rest":
            return f"Unpainted pixels are learnt as {name}; --unpainted ignore leaves them out"
        if meaning == "ignore" or isinstance(self._layout.labels, Drawings):
            return "Unpainted pixels are ignored; --unpainted rest makes them a class"
        if name in self._class_names:
            return (
                f"{name} is learnt as a class. If it only stands for what was left unpainted,"
                f" pass --ignore {name}"
            )
        return None

    def _warn_of_changed_ids(self) -> None:
        earlier = {key(name): id_ for id_, name in enumerate(self._earlier)}
        for id_, name in enumerate(self._class_names):
            if (old := earlier.get(key(name), id_)) != id_:
                warn(f"there are fewer classes now, so the id of {name!r} is {id_}, not {old}")


def _has_own_order(layout: Layout) -> bool:
    """Whether the class list is one that people write, rather than one that a tool sorts anew."""
    if isinstance(layout.labels, Masks) and layout.labels.from_cvat:
        return False
    if layout.class_list:
        return layout.class_list.stem.casefold() in ("labelmap", "labels", "class_names")
    return layout.labels.needs_names


def _if_related(earlier: Sequence[str], entries: list[Entry]) -> list[str]:
    """A model that shares few classes with the dataset was trained on another."""
    shared = set(map(key, earlier)) & {key(each.name) for each in entries}
    return list(earlier) if 2 * len(shared) >= len(earlier) else []
