"""Finds a model's files: in a folder, in the hub's cache, or on the hub."""

import io
import logging
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from gpucore.runtime import Cancelled, ModelError, Monitor

# Each name's repository on huggingface.co, at the revision that was tested.
_PINNED = {
    "sam2.1-tiny": "facebook/sam2.1-hiera-tiny@de431c4043854a71d8101e17995dfe596bf101a5",
    "sam2.1-small": "facebook/sam2.1-hiera-small@ee5bba1d82bb8749febdf90f45e84b687142ba03",
    "sam2.1-base-plus": "facebook/sam2.1-hiera-base-plus@b7320756a13354e7530a63935656d35b2f91a290",
    "sam2.1-large": "facebook/sam2.1-hiera-large@665f8e2ad61cf5f53d65644ff27c8ee525124610",
}
MODEL_NAMES = tuple(_PINNED)
_FILES = ("config.json", "model.safetensors")  # Neither can hold code.
_POLL_SECONDS = 0.1


def model_folder(name: str, monitor: Monitor, download: bool = True) -> Path:
    """The folder of a known name, of a hub id with an optional @revision, or the one that is named."""
    if name not in _PINNED and (folder := Path(name).expanduser()).is_dir():
        if missing := [file for file in _FILES if not (folder / file).is_file()]:
            raise ModelError(f"The folder {name} holds no model: it lacks {' and '.join(missing)}.")
        return folder
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    repository, _, revision = _PINNED.get(name, name).partition("@")
    try:
        validate_repo_id(repository if "/" in repository else "")
    except HFValidationError:
        raise ModelError(
            f"There is no model {name!r}. Give {', '.join(_PINNED)}, a hub id (owner/name), or a folder."
        ) from None
    for file in _FILES:
        path = try_to_load_from_cache(repository, file, revision=revision or None)
        if not isinstance(path, str):
            if not download:
                raise ModelError(f"The model {name} has not been downloaded yet.")
            path = _download(name, repository, revision or None, file, monitor)
        revision = Path(path).parent.name  # So both files are of one commit.
    return Path(str(path)).parent


def _download(name: str, repository: str, revision: str | None, file: str, monitor: Monitor) -> str:
    """On a thread of its own, so that a cancel need not wait for a silent network."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    bars: list[Any] = []
    stop, outcome = threading.Event(), Future[str]()

    class Counter(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})
            bars.append(self)

        def update(self, n: float | None = 1) -> None:
            if stop.is_set():
                raise Cancelled
            super().update(n)

    def fetch() -> None:
        try:
            outcome.set_result(hf_hub_download(repository, file, revision=revision, tqdm_class=Counter))
        except Exception as error:
            outcome.set_exception(error)

    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)  # It would log each retry.
    threading.Thread(target=fetch, name="kerf-download", daemon=True).start()
    try:
        while not wait([outcome], _POLL_SECONDS).done:
            done, total = (bars[0].n, bars[0].total) if bars else (0, None)
            monitor.report(f"downloading {name}", int(done), total and int(total))
    finally:
        stop.set()
        logger.setLevel(level)
    if error := outcome.exception():
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise ModelError(f"The model {name} could not be downloaded from {repository}: {cause}.") from error
    return outcome.result()
