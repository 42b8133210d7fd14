"""Parses the command line and hands over to a subcommand."""

import argparse
from typing import NoReturn

from rfseg_ros.cli import bench, compile, demo, evaluate, extract, ground, info, segment, train
from rfseg_ros.process import run_program


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def main(argv: list[str] | None = None) -> int:
    parser = _Parser(prog="rfseg", description="Semantic segmentation on one CPU thread.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in extract, train, evaluate, segment, ground, info, bench, demo, compile:
        subparser = subparsers.add_parser(
            command.__name__.rpartition(".")[2],
            help=str(command.__doc__).splitlines()[0],
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    return run_program("rfseg", lambda: arguments.run(arguments))
