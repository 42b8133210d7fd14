"""Small labelled images: three upright strips, with the ids 0, 1 and 2."""

import json

import cv2
import numpy as np
from PIL import Image

from rfseg_ros.datasets.dataset import open_dataset

IDS = np.arange(3, dtype=np.uint8).repeat(20) * np.ones((40, 1), np.uint8)
IMAGE = np.dstack([IDS * 100] * 3)


def put(path, content=IMAGE):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_text = isinstance(content, str)
    path.write_bytes(content.encode() if is_text else cv2.imencode(path.suffix, content)[1])


def put_indexed(path, ids, palette, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(ids)
    picture.putpalette([part for colour in palette for part in colour])
    picture.save(path, **options)


def read(root, *arguments, **options):
    dataset = open_dataset(root, *arguments, **options)
    return [each.name for each in dataset.labelmap.classes], [ids.tolist() for _, ids in dataset]


def shape(label, kind, *points, **others):
    return {"label": label, "shape_type": kind, "points": points, "group_id": None, **others}


def strip(label, id_):
    return shape(label, "rectangle", [20 * id_, 0], [20 * id_ + 19, 39])


def drawing(*shapes, **changes):
    """A labelme file."""
    content = {
        "shapes": shapes,
        "imagePath": "a.jpg",
        "imageData": None,
        "imageHeight": 40,
        "imageWidth": 60,
    }
    return json.dumps(content | changes, ensure_ascii=False, indent=2)
