"""The desktop window. Importing this package does not import Qt."""

import sys
from pathlib import Path

import gpucore
from kerf.gui.shell.system import advise_on_libraries, display_problem


def launch(
    path: Path | None = None,
    backend: gpucore.BackendName = "auto",
    axes: str | None = None,
    model: str | None = None,
) -> int:
    """Show the window, with an image, a folder or a project if given, and return the exit status.

    `axes` names the image's axes, as for `gpucore.read_image`. `model` is as for `--model`.
    """
    problem = display_problem()
    if problem is None:
        try:
            from kerf.gui.shell.application import run
        except ImportError as error:
            problem = advise_on_libraries(str(error))
        else:
            return run(path, backend, axes, model)
    print(problem, file=sys.stderr)
    return 1
