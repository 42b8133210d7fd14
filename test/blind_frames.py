"""What a camera sends when it cannot see, made from a good frame."""

import cv2
import numpy as np

MUD = 45, 70, 100


def noisy(frame, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, frame.shape)
    return (frame + noise).clip(0, 255).astype(np.uint8)


def blind_frames(frame):
    """By kind: the frame, and words of the cause."""
    return {
        "lens cap": (noisy(np.full_like(frame, 8), 4), "dark"),
        "mud": (noisy(np.full_like(frame, MUD), 1), "mud"),
        "white": (np.full_like(frame, 255), "white"),
        "fog": (noisy(0.08 * frame + 0.92 * 190, 1), "fog"),
        "smear": (noisy(cv2.GaussianBlur(frame, (0, 0), frame.shape[1] * 25 / 960), 1), "smeared"),
        "static": (np.random.default_rng(0).integers(256, size=frame.shape, dtype="u1"), "noise"),
    }


def partly_blind_frames(frame):
    """By kind: the frame, and where it has no picture."""
    height, width, _ = frame.shape
    rows, columns = np.indices((height, width))
    strip = rows >= int(0.93 * height)
    bottom, left = rows >= int(0.7 * height), columns < width // 3
    blot = np.hypot(rows - 0.6 * height, columns - 0.6 * width) < 0.3 * height
    shaded = np.multiply(MUD, (0.6 + rows / height)[..., None])
    fills = {
        "torn, grey": (bottom, 128),
        "torn, a thin strip": (strip, 128),
        "torn, green": (bottom, (0, 135, 0)),
        "torn, white": (bottom, 255),
        "torn, last row repeated": (bottom, frame[int(0.7 * height)]),
        "black tape": (left, noisy(np.full_like(frame, 10), 3)),
        "blot of mud": (blot, noisy(shaded, 2)),
    }
    return {
        kind: (np.where(where[..., None], fill, frame).astype(np.uint8), where)
        for kind, (where, fill) in fills.items()
    }
