"""The wheel, and what users get from installing it."""

import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from packaging.requirements import Requirement

uv = pytest.importorskip("uv")
ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("gpucore", "app", "kernels", "samples", "tests", "docs")


def run(*command, cwd):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not re.match("PYTHONPATH|GIT_(DIR|INDEX|WORK)", name)
    }
    done = subprocess.run([*map(str, command)], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the working tree, so that changes not yet committed are tested too."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    """Built by way of the source archive, which is therefore tested too."""
    folder = tmp_path_factory.mktemp("dist")
    run(uv.find_uv_bin(), "build", "--python", sys.executable, "--out-dir", folder, cwd=checkout)
    (path,) = folder.glob("*-py3-none-any.whl")
    return path


@pytest.fixture
def git_url(checkout):
    if not shutil.which("git"):
        pytest.skip("needs git")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (
        ["init"],
        ["add", "."],
        [*identity, "commit", "--allow-empty", "--no-verify", "-m", "Snapshot"],
    ):
        run("git", *arguments, cwd=checkout)
    return f"git+{checkout.as_uri()}"


def test_the_wheel_holds_two_packages_with_kernels_and_samples(wheel, checkout):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    places = {
        "gpucore": "gpucore",
        "app/kerf": "kerf",
        "kernels": "gpucore/_kernels",
        "samples": "kerf/_samples",
    }
    expected = {
        f"{installed}/{path.relative_to(checkout / source).as_posix()}"
        for source, installed in places.items()
        for path in (checkout / source).rglob("*")
        if path.is_file()
    }
    assert names == expected
    assert {"gpucore/py.typed", "gpucore/_kernels/common/basics.cuh", "kerf/_samples/cell.png"} <= names


def install(folder, *arguments):
    """Into a new environment. Returns that environment's paths."""
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    run(uv.find_uv_bin(), "venv", "--python", sys.executable, folder, cwd=folder.parent)
    run(uv.find_uv_bin(), "pip", "install", "--python", folder, *arguments, cwd=folder.parent)
    return paths


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "system",
    ["x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin"],
)
def test_what_the_readmes_command_installs_needs_no_compiler(system, python, tmp_path):
    resolve = uv.find_uv_bin(), "pip", "compile", f"--python-platform={system}", f"--python-version={python}"
    extras = (f"--extra={extra}" for extra in ("cuda13", "model", "science", "cluster"))
    run(*resolve, "pyproject.toml", *extras, "-o", tmp_path / "chosen.txt", cwd=ROOT)
    assert "numba==" in run(*resolve, "chosen.txt", "--only-binary=:all:", cwd=tmp_path)


def test_the_oldest_versions_that_are_allowed_work(wheel, tmp_path):
    if sys.version_info >= (3, 13):
        pytest.skip("The oldest versions have no wheels for this Python.")
    oldest = "--resolution=lowest-direct", "--only-binary=:all:"
    extras = (f"--extra={extra}" for extra in ("cuda13", "science", "cluster"))
    run(
        uv.find_uv_bin(),
        "pip",
        "compile",
        "pyproject.toml",
        *extras,
        *oldest,
        "-o",
        tmp_path / "old.txt",
        cwd=ROOT,
    )
    scripts = Path(install(tmp_path / "environment", wheel, "-r", "old.txt")["scripts"])
    with PIL.Image.open(ROOT / "samples" / "cell.png") as cell:
        cell.convert("RGB").save(tmp_path / "cell.avif", quality=95)
    (tmp_path / "list.csv").write_text("image,x0,y0,x1,y1\ncell.avif,350,300,505,450\n")
    run(scripts / "kerf", "batch", "list.csv", "-o", "out", "--as", "coco", cwd=tmp_path)
    (found,) = json.loads((tmp_path / "out" / "annotations.json").read_text())["annotations"]
    assert np.sqrt(found["area"] / np.pi) == pytest.approx(63, abs=6)
    script = "from gpucore.runtime import KernelSource, _compile as c; "
    script += "c.compile_binary(KernelSource.at('search/queens.cu'), 90)"  # It links the device runtime.
    run(scripts / "python", "-c", script, cwd=tmp_path)


@pytest.mark.parametrize("extra", ["", "cuda13", "cuda12", "model", "model-cuda12", "science", "cluster"])
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_installed_outside_the_checkout_it_runs_the_main_job(source, extra, request, tmp_path):
    if extra == "model-cuda12" and not os.environ.get("KERF_TEST_CUDA12_MODEL"):
        pytest.skip("It downloads a second PyTorch, of 6 GB. Set KERF_TEST_CUDA12_MODEL=1.")
    environment, place = tmp_path / "environment", request.getfixturevalue(source)
    paths = install(environment, f"kerf-segmentation[{extra}] @ {place}")
    python, kerf = (Path(paths["scripts"], name) for name in ("python", "kerf"))

    model = "sam2.1-tiny" if "model" in extra else "none"
    job = "segment", "--sample", "cell", "--model", model, "-o", "mask.png", "--json"
    report = json.loads(run(kerf, *job, cwd=tmp_path))
    assert report["backend"] == "cpu" or "cuda" in extra
    with PIL.Image.open(tmp_path / "mask.png") as mask:
        rows, columns = np.nonzero(mask)
    # The cell is a disc of about 63 pixels' radius, centred near (428, 375).
    assert (columns.mean(), rows.mean(), np.sqrt(len(rows) / np.pi)) == pytest.approx((428, 375, 63), abs=6)

    (installed,) = metadata.distributions(name="kerf-segmentation", path=[paths["purelib"]])
    assert run(kerf, "--version", cwd=tmp_path).split() == ["kerf", installed.version]

    script = "from gpucore.runtime import KernelSource; print(KernelSource.at('common/warp.cuh').files()[0])"
    assert Path(run(python, "-c", script, cwd=tmp_path).strip()).is_relative_to(environment.resolve())
    shutil.rmtree(environment)  # pytest would keep its gigabytes.


def test_nothing_needed_at_run_time_is_under_the_gpl(wheel):
    (installed,) = metadata.distributions(name="kerf-segmentation", path=[str(wheel)])
    needed, waiting = {}, [(installed, {"cuda12", "cuda13", "model", "science", "cluster"})]
    while waiting:
        package, extras = waiting.pop()
        for requirement in map(Requirement, package.requires or []):
            applies = not requirement.marker or any(
                requirement.marker.evaluate({"extra": e}) for e in {"", *extras}
            )
            found = next(iter(metadata.distributions(name=requirement.name)), None)
            if applies and found and found.name not in needed:
                needed[found.name] = found
                waiting.append((found, requirement.extras))
    assert {"numba", "llvmlite", "shiboken6"} <= set(needed)
    assert [name for name, package in needed.items() if is_gpl_only(package)] == []


def test_the_licence_check_knows_a_gpl_package():
    pytest.importorskip("maxflow")
    assert is_gpl_only(metadata.distribution("pymaxflow"))


def is_gpl_only(package):
    """Qt offers a choice of licences, of which we take the LGPL."""
    fields = package.metadata
    stated = fields.get("License-Expression") or (fields.get("License") or "").partition("\n")[0]
    classifiers = [line for line in fields.get_all("Classifier", []) if line.startswith("License ::")]
    return any(
        choices and all(re.search(r"\bA?GPL|GNU (Affero )?General", choice) for choice in choices)
        for choices in (re.split(" OR | or ", stated), classifiers)
    )


def test_no_modules_import_each_other_in_a_cycle():
    """Late imports count too."""
    imports = pytest.importorskip("grimp").build_graph("gpucore", "kerf", cache_dir=None)
    needs = {module: imports.find_modules_directly_imported_by(module) for module in imports.modules}
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(needs)
