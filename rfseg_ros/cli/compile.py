"""Compile the kernels of all methods for this CPU now, so that no start has to.

example: rfseg compile
"""

from argparse import ArgumentParser, Namespace

from rfseg_ros.errors import InputError


def configure(parser: ArgumentParser) -> None:
    """It has no options."""


def run(arguments: Namespace) -> None:
    from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
    from rfseg_ros.kernels.cache import folders, writable_folder

    if not (folder := writable_folder()):
        places = " or ".join(map(str, folders()))
        raise InputError(f"cannot write to {places}; set NUMBA_CACHE_DIR to a folder that you can")
    street, quadtree, context = (
        load_model(f"street{end}") for end in ("", "-quadtree", "-context")
    )
    Segmenter(street).warm_up()
    for settings in {}, {"baseline_stride": 64}:
        Segmenter(quadtree, **settings).warm_up()
    for model in street, context:
        AnytimeSegmenter(model).warm_up()
    print(f"The kernels are in {folder}")
