"""`--model` in the commands. Most tests stand in for the model, and watch what it is asked."""

import csv
import json
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpucore
from kerf.batch import run_batch
from kerf.batch.execution import _image
from kerf.batch.execution._pool_size import Machine, PoolSize
from kerf.cli import main
from tests.batch.scenes import BOX, disc, draw, many, pixels, write_list
from tests.pipeline.test_data_sets import project

TINY = "sam2.1-tiny"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KERF_MODEL")
    draw("a.png")
    np.save("prior.npy", disc())
    write_list(f"a.png,{BOX}")


@pytest.fixture
def model(monkeypatch):
    """It cuts by colours. The step that `failing` names raises."""
    state, segment = SimpleNamespace(steps=[], given=[], revision="r1", failing=None), gpucore.segment

    def step(name):
        state.steps.append(name)
        if state.failing == name:
            raise gpucore.ModelError(f"It cannot\n{name}.")
        return state.revision

    def cut(*arguments, model, **options):
        state.given.append(model)
        return segment(*arguments, **options)

    monkeypatch.setattr(gpucore, "fetch_model", lambda name, **_: step("fetch"))
    monkeypatch.setattr(
        gpucore, "load_model", lambda name, **_: gpucore.LoadedModel(name, step("load"), "cpu")
    )
    monkeypatch.setattr(gpucore, "segment", cut)
    _image._loaded.cache_clear()
    yield state
    _image._loaded.cache_clear()


@pytest.fixture
def weights():
    try:
        return gpucore.fetch_model(TINY)
    except gpucore.ModelError as error:
        pytest.skip(str(error))


@pytest.fixture
def kerf(capsys):
    def run(line, backend="cpu"):
        status, said = main([*line.split(), "--json", "--backend", backend]), capsys.readouterr()
        return status, json.loads(said.out or "{}"), said.err.splitlines()

    return run


SEGMENT, BATCH = f"segment a.png --box {BOX} -o out/a.png", "batch list.csv -o out --workers 1"
both = pytest.mark.parametrize("command", [SEGMENT, BATCH])


@both
@pytest.mark.parametrize(
    ("flag", "variable", "name"),
    [
        ("", "", TINY),
        ("--model none", "", None),
        ("", "none", None),
        ("--model auto", "none", TINY),
        ("", "sam2.1-large", "sam2.1-large"),
    ],
)
def test_the_flag_or_else_the_variable_chooses_the_model(
    kerf, model, monkeypatch, command, flag, variable, name
):
    monkeypatch.setenv("KERF_MODEL", variable)
    status, result, said = kerf(f"{command} {flag}")
    assert (status, said, model.given) == (0, [], [name])
    assert (result["model"], result["model_revision"], result["model_device"]) == (
        (name, "r1", "cpu") if name else (None, None, None)
    )


@both
@pytest.mark.parametrize("failing", ["fetch", "load"])
def test_auto_does_without_a_model_in_one_line_and_a_name_fails(kerf, model, command, failing):
    model.failing = failing
    assert kerf(f"{command} --model {TINY}")[0] == 1
    assert not Path("out/a.png").exists()
    status, result, said = kerf(command)
    assert (status, result["model"], said) == (
        0,
        None,
        [f"kerf: It cannot {failing}. Colours are used instead."],
    )
    np.testing.assert_array_equal(pixels("out/a.png"), 255 * disc())


@pytest.mark.parametrize(
    "command",
    [
        "segment a.png --prior prior.npy -o b.png",
        f"segment a.png --prior prior.npy --box {BOX} -o b.png",
        f"segment a.png --box {BOX} --point 20,16 --method watershed -o b.png",
        "segment saved/b.kerf -o b.png",
        "batch priors.csv -o out",
        "batch saved -o out",
        "batch list.csv -o out --superpixels 9",
    ],
)
def test_auto_fetches_nothing_that_it_would_not_use(kerf, model, command):
    project("saved/b", "dog")
    write_list("a.png,prior.npy", header="image,prior", name="priors.csv")
    status, result, _ = kerf(command)
    assert (status, result["model"], model.steps) == (0, None, [])


def test_another_model_or_revision_makes_again_only_what_the_model_found(kerf, model):
    draw("b.png")
    write_list(f"a.png,{BOX},", "b.png,,,,,prior.npy", header="image,x0,y0,x1,y1,prior")
    assert [kerf(f"{BATCH} --model {name}")[1]["made"] for name in ("none", "auto", TINY)] == [2, 1, 0]
    model.revision, model.steps = "r2", []
    assert [kerf(BATCH)[1]["made"] for _ in range(2)] == [1, 0]
    assert model.steps == ["fetch", "load", "fetch"]
    with Path("out/report.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["model"], row["model_device"]) for row in csv.DictReader(file)]
    assert rows == [(TINY, "cpu"), ("", "")]
    assert f"{TINY} on the CPU" in Path("out/report.html").read_text("utf-8")


def test_run_batch_uses_no_model_unless_asked(model):
    run_batch("list.csv", "out", backend="cpu")
    run_batch("list.csv", "out", backend="cpu", settings=gpucore.SegmentSettings(model="sam2.1-small"))
    run_batch("list.csv", "out", backend="cpu", model="auto")
    assert model.given == [None, "sam2.1-small", TINY]


@pytest.mark.parametrize(
    ("cores", "gib", "gpus", "gpu_gib", "images", "workers", "servers"),
    [
        (16, 128, "a", 80, 1000, 16, "aaa"),
        (32, 128, "ab", 16, 1000, 32, "abab"),
        (16, 128, "a", 8, 1000, 16, "a"),
        (16, 8, "a", 80, 1000, 16, "a"),
        (16, 128, "a", 80, 50, 16, "a"),
        (64, 128, "", 0, 1000, 8, ""),
        (16, 8, "", 0, 1000, 2, ""),
        (1, 2, "", 0, 1000, 1, ""),
    ],
)
def test_models_suit_the_memory_and_leave_the_cuts_to_spare_cores(
    monkeypatch, cores, gib, gpus, gpu_gib, images, workers, servers
):
    monkeypatch.setattr("gpucore.allowed_threads", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=gib * 2**30))
    size = Machine("auto", tuple(gpus), gpu_gib * 2**30).pool_size([Path("a.png")] * images, None, True)
    assert size == PoolSize(workers, tuple(servers), workers if gpus and images > 50 else 0)


def test_a_cutout_without_a_prompt_or_a_model_says_how_to_get_either(kerf, model):
    model.failing = "fetch"
    for flag, advice in (("", "It cannot"), ("--model none", "--model auto")):
        status, _, said = kerf(f"segment a.png --as cutout {flag}")
        assert status == 2
        assert "give --box" in said[0]
        assert advice in said[0]


def test_the_subject_is_cut_out_beside_the_photo_from_one_encoding(kerf, weights, monkeypatch):
    from gpucore.segmentation.learned._network import Network

    encoded, encode = [], Network.encode
    monkeypatch.setattr(Network, "encode", lambda *arguments: encoded.append(1) or encode(*arguments))
    status, result, _ = kerf("segment a.png --as cutout --hard-edges")
    assert (status, result["model_revision"], len(encoded)) == (0, weights, 1)
    assert np.count_nonzero((pixels("a_cutout.png")[..., 3] > 0) != disc()) < 0.1 * disc().sum()
    assert kerf("segment a.png --as cutout")[0] == 2  # Nobody named the file that it would replace.


def test_a_gpus_servers_run_the_model_for_the_workers(gpu, weights):
    result = run_batch(many(200), "out", model="auto")
    assert {(row.model, row.model_device) for row in result.rows} == {(TINY, "cuda")}
    for name in (row.image for row in result.rows[::7]):
        alone = gpucore.segment(pixels(name), (5, 4, 35, 28), model=TINY, backend="cuda").labels > 0
        assert np.count_nonzero((pixels(f"out/{name}") > 0) != alone) <= 0.02 * alone.sum()


def test_doctor_loads_a_model_that_is_here(kerf, weights):
    status, result, _ = kerf("doctor")
    assert (status, result["model"]["revision"], result["model"]["device"]) == (0, weights, "cpu")
    assert result["model"]["packages"]["torch"] == metadata.version("torch")


def test_doctor_downloads_nothing_and_fails_only_for_a_model_that_cannot_be_had(
    weights, monkeypatch, capsys, tmp_path
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert main(["doctor", "--backend", "cpu"]) == 0
    assert f"{TINY}, not downloaded, runs on the CPU" in capsys.readouterr().out
    assert main(["doctor", "--backend", "cpu", "--model", str(tmp_path)]) == 1
    assert "holds no model" in capsys.readouterr().out


def test_doctor_says_how_to_get_the_models_packages(monkeypatch, capsys):
    monkeypatch.setattr("kerf.cli._model_check._PACKAGES", ("not-a-package",))
    assert main(["doctor", "--backend", "cpu"]) == 0
    assert 'pip install ".[model' in capsys.readouterr().out


def test_doctor_notices_a_pytorch_without_cuda_beside_a_gpu_cut(weights, emulator, monkeypatch, capsys):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    main(["doctor", "--backend", "cuda"])
    assert "This PyTorch cannot use the GPU" in capsys.readouterr().out


def test_a_batchs_doubt_follows_the_models_own_score(weights, backend):
    draw("a.png")
    cut = gpucore.segment(pixels("a.png"), (9, 5, 32, 28), model="sam2.1-tiny", backend=backend)
    assert 0.5 < cut.scores[1] < 1
    source = write_list("a.png,9,5,32,28")
    [row] = run_batch(source, "out", model="sam2.1-tiny", backend=backend, workers=1).rows
    assert 1 - cut.scores[1] - 0.001 <= row.doubt <= 1 - 0.8 * cut.scores[1]
    assert gpucore.segment(pixels("a.png"), (9, 5, 32, 28), backend=backend).scores == {}
