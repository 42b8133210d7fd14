"""What a setting is, and how its value is parsed and checked. settings.py lists them all."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

from rfseg_ros.errors import InputError, refuse_near_miss

Group = TypeVar("Group", bound="Settings")

_TRUTH_VALUES = {
    **dict.fromkeys(["true", "1", "yes", "on"], True),
    **dict.fromkeys(["false", "0", "no", "off"], False),
}


class Setting(NamedTuple):
    name: str
    default: Any
    description: str
    limits: tuple[Any, Any] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # a segmenter takes a new value between frames
    is_list: bool = False  # text, whose parts ROS may also give as an array

    def check(self, value: Any) -> None:
        kind, noun = {
            bool: (bool, "true or false"),
            int: (Integral, "a whole number"),
            float: (Real, "a number"),
            str: (str, "text"),
        }[type(self.default)]
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise InputError(f"{self.name} must be {noun}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise InputError(f"{self.name} must be from {low} to {high}, not {value}")
        if self.choices and value not in self.choices:
            raise InputError(f"{self.name} must be {' or '.join(self.choices)}, not {value!r}")

    def parse(self, text: str) -> Any:
        """The checked value of a launch argument."""
        value: Any = text
        if isinstance(self.default, bool):
            value = _TRUTH_VALUES.get(text.lower(), text)
        else:
            with suppress(ValueError):
                value = type(self.default)(text)
        self.check(value)
        return value


def setting(default: Any, description: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"description": description, **constraints})


@dataclass(frozen=True)
class Settings:
    """A group of settings that checks its values."""

    @classmethod
    def describe(cls) -> list[Setting]:
        return [Setting(each.name, each.default, **each.metadata) for each in fields(cls)]

    @classmethod
    def of(cls: type[Group], values: Mapping[str, Any]) -> Group:
        """From a caller's keywords."""
        known = [each.name for each in fields(cls)]
        for name in values.keys() - known:
            refuse_near_miss("setting", name, known)
            raise InputError(f"there is no setting {name!r}")
        return cls(**values)

    def __post_init__(self) -> None:
        for each in self.describe():
            each.check(getattr(self, each.name))

    def refuse_changed(self, names: Iterable[str], case: str) -> None:
        """These settings have no effect in this case, so they must keep their defaults."""
        for name in names:
            if getattr(self, name) != (default := getattr(type(self), name)):
                raise InputError(f"{name} does not apply {case}, so leave it at {default!r}")


def settings_in(*groups: type[Settings]) -> list[Setting]:
    return [*dict.fromkeys(each for group in groups for each in group.describe())]
