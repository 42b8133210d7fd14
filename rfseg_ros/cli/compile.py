"""Compile the kernels for this CPU now, so that no start has to.

examples: rfseg compile               for all methods, through the bundled models
          rfseg compile my_model.npz
"""

from argparse import ArgumentParser, Namespace

from rfseg_ros.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", help="those to run (default: the bundled ones)")


def run(arguments: Namespace) -> None:
    from rfseg_ros import GroundMapper, load_model
    from rfseg_ros.forests.model_file import bundled_models
    from rfseg_ros.kernels.cache import folders, writable_folder
    from rfseg_ros.segmentation.choice import choose_segmenters

    if not (folder := writable_folder()):
        places = " or ".join(map(str, folders()))
        raise InputError(f"cannot write to {places}; set NUMBA_CACHE_DIR to a folder that you can")
    if not (names := arguments.models or bundled_models()):
        raise InputError("no bundled model is installed, so name the model that you will run")
    for model in map(load_model, names):
        for segmenter in choose_segmenters(model):
            segmenter.warm_up()
    GroundMapper(model, costs=f"{model.classes[0].name}=0").warm_up()
    print(f"The kernels are in {folder}")
