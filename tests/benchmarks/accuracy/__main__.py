"""Scores the default masks of `gpucore.segment`. docs/figures/accuracy.md defines the sets and the scores."""

import argparse
from functools import partial

from tests.benchmarks.accuracy import boxes, tables


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.accuracy", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="box|scribbles|clicks|corrections|prior|hard|ellipse|volumes",
        help="by default, all",
    )
    parser.add_argument("--backend", default="auto", choices=("auto", "cuda", "cpu"))
    parser.add_argument("--no-opencv", dest="opencv", action="store_false", help="it takes most of the time")
    arguments = parser.parse_args()
    suites = {
        "box": partial(tables.boxes_and_strokes, prompts=["box"], opencv=arguments.opencv),
        "scribbles": partial(
            tables.boxes_and_strokes, prompts=["scribbles1", "scribbles2"], opencv=arguments.opencv
        ),
        "clicks": tables.clicks,
        "corrections": tables.corrections_in_a_box,
        "prior": tables.priors,
        "hard": partial(tables.harder_photos, opencv=arguments.opencv),
        "ellipse": boxes.photos,
        "volumes": boxes.volumes,
    }
    if unknown := set(arguments.names) - set(suites):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(suites)}")
    for name in arguments.names or suites:
        suites[name](arguments.backend)
        print()


if __name__ == "__main__":
    main()
