"""Reproduce both papers' experiments, and rewrite the tables and curves of docs/papers.md.

usage: python bench/papers.py DATA MODELS

DATA holds camvid, camseq and labelmefacade. Trained models are kept in the folder MODELS, and one
that is there already is not trained again.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rfseg_ros.process import run_program

if TYPE_CHECKING:
    from rfseg_ros.arrays import Array

    Segment = Callable[[Array], object]

DOCS = Path(__file__).parents[1] / "docs"
PLAIN = {"method": "quadtree", "fixed_box": False, "gaussians": 0}
TRAININGS: dict[str, tuple[str, dict[str, Any]]] = {
    "pixels": ("camvid", PLAIN | {"superpixels": False}),
    "free-box": ("camvid", PLAIN),
    "rgb": ("camvid", PLAIN | {"lab": False}),
    "one-gaussian": ("camvid", {"method": "quadtree", "gaussians": 1}),
    "facade-context": ("labelmefacade", {"method": "context"}),
    "facade-no-context": ("labelmefacade", {"method": "context", "context": False}),
    "facade-boosted": ("labelmefacade", {}),
}
BARE = {"smoothing": False, "propagation": False}
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "every pixel": ("pixels", {"baseline_stride": 1}),
    "pixel stride": ("pixels", {"baseline_stride": 5}),
    "superpixels": ("free-box", BARE),
    "superpixels, RGB": ("rgb", BARE),
    "fixed box": ("empirical", BARE),
    "fixed box, smoothing": ("empirical", {"propagation": False}),
    "fixed box, 1 Gaussian": ("one-gaussian", BARE),
    "fixed box, 2 Gaussians": ("street-quadtree", BARE),
    "… and smoothing": ("street-quadtree", {"propagation": False}),
    "… and propagation": ("street-quadtree", {"smoothing": False}),
    "… and both: the default": ("street-quadtree", {}),
}

Scores = dict[str, Any]


class Experiments:
    def __init__(self, data: Path, folder: Path) -> None:
        from rfseg_ros import load_model, save_model, train
        from rfseg_ros.datasets.dataset import open_dataset
        from rfseg_ros.forests.deep.quadtree_forest import QuadtreeForest
        from rfseg_ros.progress import with_bar

        folder.mkdir(exist_ok=True)
        for name, (dataset, settings) in TRAININGS.items():
            if not (path := folder / f"{name}.npz").exists():
                trained = train(
                    data / dataset, holdout=False, scratch=folder, progress=with_bar, **settings
                )
                save_model(trained.model, path)
                print(f"Wrote {path}", flush=True)
        self.models = {name: load_model(folder / f"{name}.npz") for name in TRAININGS}
        self.models |= {
            f"street{end}": load_model(f"street{end}") for end in ("", "-quadtree", "-context")
        }
        default = self.models["street-quadtree"]
        assert isinstance(default.forest, QuadtreeForest)
        stripped = replace(default.forest, gaussians=default.forest.gaussians[:, :0])
        self.models["empirical"] = replace(default, forest=stripped)
        names = "camvid", "camseq", "labelmefacade"
        self._datasets = {name: open_dataset(data / name, usual=["test"]) for name in names}
        self._examples = {name: list(each) for name, each in self._datasets.items()}

    def quadtree(self, name: str, **settings: Any) -> Scores:
        """Accuracy on CamVid test, and accuracy and time on the sequence."""
        from rfseg_ros import Segmenter

        model = self.models[name]
        unrelated: dict[str, Any] = settings | {"propagation": False}
        [test] = self._score(Segmenter(model, **unrelated).segment, name, "camvid")
        [sequence] = self._score(Segmenter(model, **settings).segment, name, "camseq")
        frames = 10 if settings.get("baseline_stride") == 1 else 100
        times = self._time(Segmenter(model, **settings).segment, "camseq", frames)
        return test | times[-1] | {"sequence": sequence}

    def anytime(self, name: str, dataset: str, **settings: Any) -> list[Scores]:
        """Each map's accuracy. CamVid's models are timed on the sequence."""
        from rfseg_ros import AnytimeSegmenter

        refine = AnytimeSegmenter(self.models[name], **settings).refine
        times = self._time(refine, "camseq" if dataset == "camvid" else dataset, 20)
        return [
            each | time
            for each, time in zip(self._score(refine, name, dataset), times, strict=True)
        ]

    def _score(self, segment: Segment, name: str, dataset: str) -> list[Scores]:
        from rfseg_ros.evaluation.scoring import score_results

        classes = self._datasets[dataset].labelmap.classes
        return score_results([segment], self.models[name], self._examples[dataset], classes)

    def _time(self, segment: Segment, dataset: str, count: int) -> list[Scores]:
        from rfseg_ros.evaluation.timing import time_side_by_side

        frames = [image for image, _ in self._examples[dataset][:count]]
        return list(time_side_by_side({"map": segment}, frames, 1).values())


def accuracy(scores: Scores) -> str:
    return "{global:.1f} / {class_average:.1f} / {miou:.1f}".format_map(scores)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def first_paper(experiments: Experiments) -> tuple[dict[str, str], dict[str, list[Scores]]]:
    tables = {}
    for trees in 1, 10:
        rows = []
        for title, (name, settings) in VARIANTS.items():
            scores = experiments.quadtree(name, trees=trees, **settings)
            test = "" if "propagation" in title or "both" in title else accuracy(scores)
            rows.append((title, test, accuracy(scores["sequence"]), f"{scores['p50_ms']:.1f}"))
        header = "1 tree" if trees == 1 else f"{trees} trees", "CamVid test", "CamSeq01", "ms"
        tables[f"trees-{trees}"] = table(header, rows)
    counts, blocks = (1, 2, 3, 5, 7, 10), (16, 8, 4, 2, 1)
    return tables, {
        "Quadtree forest, CamVid test: 1, 2, 3, 5, 7 and 10 trees": [
            experiments.quadtree("street-quadtree", trees=count) for count in counts
        ],
        "One tree, no smoothing or propagation: quadtree depths 3 to 7": [
            experiments.quadtree("street-quadtree", trees=1, smallest_block=side, **BARE)
            for side in blocks
        ],
    }


def second_paper(experiments: Experiments) -> tuple[dict[str, str], dict[str, list[Scores]]]:
    facades = {
        title: experiments.anytime(name, "labelmefacade")
        for title, name in [
            ("context forest", "facade-context"),
            ("the same without context", "facade-no-context"),
            ("boosted, last stage", "facade-boosted"),
        ]
    }
    streets = {
        "`street-context`": experiments.anytime("street-context", "camvid"),
        "`street-context`, `stride` 4": experiments.anytime("street-context", "camvid", stride=4),
        "`street`, last stage": experiments.anytime("street", "camvid"),
    }
    tables = {
        key: table(
            (title, "accuracy", "ms"),
            [
                (name, accuracy(maps[-1]), f"{maps[-1]['p50_ms']:.0f}")
                for name, maps in runs.items()
            ],
        )
        for key, title, runs in [
            ("facades", "LabelMeFacade test", facades),
            ("streets", "CamVid test", streets),
        ]
    }
    return tables, {
        "Context forest, LabelMeFacade test: levels 1 to 15": facades["context forest"],
        "The same without context": facades["the same without context"],
    }


def main() -> None:
    from rfseg_ros.evaluation.curve import draw_curves

    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    experiments, page = Experiments(*map(Path, sys.argv[1:])), DOCS / "papers.md"
    for paper, picture in (
        (first_paper, "quadtree-curves.png"),
        (second_paper, "context-curves.png"),
    ):
        tables, curves = paper(experiments)
        draw_curves(curves, DOCS / picture)
        text = page.read_text(encoding="utf-8")
        for key, rows in tables.items():
            text = re.sub(rf"(<!-- {key} -->\n\n)(\|.*\n)*", rf"\g<1>{rows}\n", text)
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    sys.exit(run_program("papers", main))
