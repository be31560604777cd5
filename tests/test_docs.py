"""The manual's examples run, its links lead somewhere, and each benchmark has its place in it."""

import csv
import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import gpucore
from docs import make_reference
from kerf.cli import main

ROOT = Path(__file__).resolve().parents[1]
README, INDEX = ROOT / "README.md", ROOT / "docs" / "README.md"
PAGES = {
    page.relative_to(ROOT).as_posix(): page
    for page in (README, ROOT / "CHANGELOG.md", *sorted(INDEX.parent.rglob("*.md")))
}


def examples(page):
    """A block marked `py` is a fragment, and is left out."""
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    """Each link's file and anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {"", *(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.fixture
def readers_names(tmp_path, monkeypatch):
    """The variables that examples take for granted, in a folder with the files that they name."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "samples", "samples")
    shutil.copy("samples/coffee.jpg", "photo.jpg")
    image = gpucore.read_image("photo.jpg").pixels
    mask = np.zeros(image.shape[:2], np.uint8)
    mask[100:200, 250:350] = 255
    gpucore.io.write_image("strokes.png", mask)
    radius = np.linalg.norm(np.indices((20, 22, 24)) - 10, axis=0)
    for name, voxels in (("head", radius < 6), ("inside", radius < 3), ("outside", radius > 9)):
        gpucore.io.write_image(f"{name}.nii.gz", gpucore.io.Image(np.uint8(255 * voxels), "ZYX"))
    Path("friends.txt.gz").write_bytes(gzip.compress(b"107 5\n5 1684\n"))
    return {"gpucore": gpucore, "np": np, "image": image, "mask": mask}


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if examples(page)])
def test_examples_run(name, readers_names):
    """A line such as `result.value  # 3` must also give what it says."""
    for example in examples(PAGES[name]):
        exec(example, readers_names)
        for expression, stated in re.findall(r"^([\w.]+)  # (\d+$|\[.*\])", example, re.MULTILINE):
            assert str(np.asarray(eval(expression, readers_names)).tolist()) == stated


def follow(tutorial, capsys, *flags):
    """Runs its scripts and commands in their order, and returns what each command printed as JSON."""
    printed = {}
    text = PAGES[f"docs/tutorials/{tutorial}.md"].read_text("utf-8")
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            assert main([*shlex.split(line)[1:], *flags, "--json"]) == 0, line
            printed[line] = json.loads(capsys.readouterr().out)
    return printed


def test_the_measuring_tutorial_gives_the_figures_that_it_shows(readers_names, capsys):
    printed, page = follow("measure", capsys), PAGES["docs/tutorials/measure.md"].read_text("utf-8")
    with Path("cell.csv").open(encoding="utf-8-sig") as file:
        (cell,) = csv.DictReader(file)
    columns = "size", "perimeter", "equivalent_diameter", "mean_0"
    assert " | ".join(f"{float(cell[name]):.1f}" for name in columns) in page
    for line in (
        "kerf compare rough.tif truth.tif --split",
        "kerf compare cells/nuclei_labels.tif truth.tif",
    ):
        assert "| {matched} | {missed} | {extra} |".format(**printed[line]) in page


def test_the_labelling_tutorials_batch_runs(readers_names, capsys):
    follow("data-set", capsys, "--workers", "1")
    assert len(json.loads(Path("masks/annotations.json").read_text("utf-8"))["annotations"]) == 3


def test_the_cut_out_tutorials_commands_run(readers_names, capsys):
    pytest.importorskip("torch")
    try:
        gpucore.fetch_model("sam2.1-tiny")
    except gpucore.ModelError as error:
        pytest.skip(str(error))
    printed = follow("cut-out", capsys, "--model", "sam2.1-tiny")
    assert [result["objects"] for result in printed.values()] == [1, 1, 1]


def test_the_reference_is_current():
    stale = [path.name for path, text in make_reference.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "Run `python -m docs.make_reference`."


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    assert [file for file, _ in links(PAGES[name]) if not file.exists()] == []
    assert [
        (file, anchor) for file, anchor in links(PAGES[name]) if anchor and anchor not in anchors(file)
    ] == []


def test_the_index_lists_every_page():
    assert set(PAGES.values()) - {file for file, _ in links(INDEX)} == {README, INDEX}


def test_each_benchmark_has_one_place_in_the_manual():
    from tests.benchmarks.runner import catalogue, manual

    places = [place[2] for page in PAGES.values() for place in manual.PLACE.finditer(page.read_text("utf-8"))]
    assert sorted(places) == sorted(name for name, _ in catalogue.declarations())
    assert len(set(places)) == len(places)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.* pytest.*$", README.read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
