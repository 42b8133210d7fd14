"""The default method: a cascade of boosted stages, from coarse to fine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.errors import InputError
from rfseg_ros.forests.boosted.batches import LEAVES
from rfseg_ros.forests.boosted.oblivious_trees import Stage
from rfseg_ros.forests.boosted.scorers import BoostedAnytimeScorer, BoostedRealtimeScorer
from rfseg_ros.forests.limits import check_can_be_halved, check_memory
from rfseg_ros.forests.protocol import StageEntry, StageSummary
from rfseg_ros.grid.feature_maps import BORDER, IMAGE_MAPS, count_feature_maps
from rfseg_ros.grid.scores import LANES
from rfseg_ros.grid.working_image import COARSE, Grid
from rfseg_ros.settings import (
    MAX_STAGES,
    QUADTREE_MODEL_SETTINGS,
    AnytimeSettings,
    SegmenterSettings,
)

_SCORE_COPIES = 10  # bytes for each cell and lane: scores, probabilities and their passing copies


@dataclass(frozen=True, eq=False)
class BoostedForest:
    method: ClassVar[str] = "boosted"
    is_realtime: ClassVar[bool] = True

    stages: tuple[Stage, ...]

    @property
    def refinements(self) -> int:
        return len(self.stages)

    @property
    def is_local(self) -> bool:
        return self.stages[0].is_local

    def check(self, grid: Grid, classes: int) -> None:
        if not 1 <= len(self.stages) <= MAX_STAGES:
            raise InputError(f"a model needs 1 to {MAX_STAGES} stages, not {len(self.stages)}")
        levels = [stage.pyramid_level for stage in self.stages]
        if levels != sorted(levels):
            raise InputError("a stage is coarser than the one before it")
        if any(stage.is_local != self.is_local for stage in self.stages):
            raise InputError("either all stages must be local, or none")
        if self.stages[0].feature_offsets[..., 0].max() >= IMAGE_MAPS:
            raise InputError("the first stage reads class maps, but no stage makes them")
        if any(stage.leaves.shape[2] != classes for stage in self.stages):
            raise InputError(f"a stage's leaves do not hold {classes} classes")
        check_cascade_memory(grid, classes, levels, [len(stage.leaves) for stage in self.stages])
        if COARSE in levels:
            check_can_be_halved(grid)

    def describe(self, grid: Grid) -> list[StageSummary]:
        summaries = []
        for number, stage in enumerate(self.stages, 1):
            trees, (rows, columns) = len(stage.leaves), grid.at_level(stage.pyramid_level)
            text = f"stage {number}: {trees} boosted trees on {columns}x{rows} cells"
            summaries.append(StageSummary(text, {"trees": trees, "cells": [columns, rows]}))
        return summaries

    def to_arrays(self) -> tuple[list[StageEntry], dict[str, Array]]:
        entries, arrays = [], {}
        for index, stage in enumerate(self.stages):
            level, threshold = stage.pyramid_level, stage.exit_threshold
            entry = {"method": self.method, "zoom": level, "certainty": threshold}
            entries.append(entry | {"local": stage.is_local})
            arrays[f"stage{index}_probes"] = stage.feature_offsets
            arrays[f"stage{index}_thresholds"] = stage.thresholds
            arrays[f"stage{index}_leaves"] = stage.leaves
        return entries, arrays

    @classmethod
    def from_arrays(
        cls, entries: Sequence[StageEntry], arrays: Mapping[str, Array]
    ) -> "BoostedForest":
        stages = (
            Stage(
                feature_offsets=arrays[f"stage{index}_probes"],
                thresholds=arrays[f"stage{index}_thresholds"],
                leaves=arrays[f"stage{index}_leaves"],
                pyramid_level=entry["zoom"],
                exit_threshold=entry["certainty"],
                is_local=entry.get("local", False),
            )
            for index, entry in enumerate(entries)
        )
        return cls(tuple(stages))

    def resolve_realtime(self, settings: SegmenterSettings) -> SegmenterSettings:
        settings.refuse_changed(QUADTREE_MODEL_SETTINGS, "to a boosted model")
        if settings.preset != "default":
            settings.refuse_changed(["stages"], f"with the preset {settings.preset}")
        if settings.preset == "accurate":
            settings = replace(settings, stages=MAX_STAGES)
        return settings.with_smoothing_rule("edges")

    def resolve_anytime(self, settings: AnytimeSettings) -> AnytimeSettings:
        settings.refuse_changed(["stride"], "to a boosted model")
        return settings

    def realtime_scorer(self, grid: Grid, settings: SegmenterSettings) -> BoostedRealtimeScorer:
        return BoostedRealtimeScorer(grid, self.stages[: settings.stages])

    def anytime_scorer(self, grid: Grid, settings: AnytimeSettings) -> BoostedAnytimeScorer:
        return BoostedAnytimeScorer(grid, self.stages)


def check_cascade_memory(
    grid: Grid, classes: int, pyramid_levels: Sequence[int], trees: Sequence[int]
) -> None:
    """The last two have an entry for each stage."""
    lanes = round_up(classes, LANES)
    total = sum(2 * round_up(count, 8) * LEAVES * lanes for count in trees)
    for rows, columns in map(grid.at_level, set(pyramid_levels)):
        padded = (rows + 2 * BORDER) * (columns + 3 * BORDER)
        total += padded * count_feature_maps(classes) + rows * columns * lanes * _SCORE_COPIES
    check_memory(total)
