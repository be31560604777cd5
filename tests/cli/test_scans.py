"""Scans and microscope files in the commands and the batch."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile

import gpucore
from kerf.batch import run_batch
from kerf.cli import main
from tests.io.images.itk import assert_as_in_itk, itk_scan
from tests.io.images.scans import SECRETS, ball, dataset, save, write_series

sitk = pytest.importorskip("SimpleITK")
pytest.importorskip("nrrd")

BOX = "--box 4,2,1,25,22,11"
INSIDE = ball() > 1100


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def segment(words):
    return main(["segment", *words.split(), "--backend", "cpu", "--model", "none"])


def batch(source, **options):
    return run_batch(source, "out", backend="cpu", workers=1, **options)


def assert_is_the_ball(path):
    assert np.count_nonzero(gpucore.io.read_mask(path) != INSIDE) < 0.05 * INSIDE.sum()


def test_a_series_is_chosen_from_a_list_on_the_terminal(capsys):
    write_series(Path("study"), ball(), SeriesDescription="Arterial")
    write_series(Path("study"), ball()[:4], series=4)
    assert segment(f"study {BOX} -o a.nrrd") == 2
    told = capsys.readouterr().err
    assert "--series 3  Arterial, CT 28x24, 12 pictures" in told
    assert "Say which (--series)" in told
    assert segment(f"study --series arterial {BOX} -o a.nrrd") == 0
    assert_is_the_ball("a.nrrd")
    assert segment(f"a.nrrd --series 3 {BOX} -o b.nrrd") == 2


def test_one_slice_says_that_it_has_a_series(capsys):
    paths = write_series(Path("ct"), ball())
    assert segment(f"{paths[6]} --box 4,2,25,22 -o a.png") == 0
    assert "one slice of a series" in capsys.readouterr().err


def test_a_slice_of_the_input_is_never_overwritten(capsys):
    for z, plane in enumerate(ball()):
        gpucore.io.write_image(f"stack/z{z}.tif", plane)
    assert segment(f"stack {BOX} -o stack/z3.tif") == 2
    assert "would overwrite the input" in capsys.readouterr().err
    assert segment(f"stack {BOX} -o stack/mask.tif") == segment(f"stack {BOX} -o stack/mask.tif") == 0
    assert_is_the_ball("stack/mask.tif")


def test_a_cropped_segmentation_is_refined_and_keeps_its_names_and_colours():
    sitk.WriteImage(itk_scan(ball()), "scan.mha")
    sitk.WriteImage(itk_scan(INSIDE * np.uint8(2))[5:24, 3:22, 2:11], "crop.nrrd")
    crop = gpucore.io.read_labels("crop.nrrd")
    gpucore.io.write_labels("a.seg.nrrd", crop.pixels, like=crop, names=["", "Niere"], colors=[[9, 8, 7]])
    assert segment("scan.mha --prior a.seg.nrrd -o b.seg.nrrd --table b.csv") == 0
    assert gpucore.io.read_segments("b.seg.nrrd") == {2: ("Niere", "#090807")}
    assert "Niere" in Path("b.csv").read_text("utf-8")
    assert_is_the_ball("b.seg.nrrd")
    found = gpucore.io.read_labels("b.seg.nrrd")
    assert_as_in_itk(found, itk_scan(found.pixels))


def test_a_name_that_ends_in_stl_gives_surfaces_of_a_volume_only(capsys):
    write_series(Path("ct"), ball())
    assert segment(f"ct {BOX} -o a.stl") == 0
    assert Path("a.stl").stat().st_size > 50 * 500
    gpucore.io.write_image("flat.png", ball()[6])
    assert segment("flat.png --box 4,2,25,22 -o b.stl") == 2
    assert "no volume" in capsys.readouterr().err


def test_the_cut_uses_the_chosen_channel_and_the_table_has_them_all(capsys):
    other = np.random.default_rng(1).integers(0, 2, INSIDE.shape, np.uint16) * 5000
    names = {"axes": "CZYX", "Channel": {"Name": ["Noise", "DAPI"]}}
    tifffile.imwrite("a.ome.tif", np.stack([other, ball()]), metadata=names)
    gpucore.io.write_image("alone.tif", ball())
    assert segment(f"a.ome.tif {BOX} --channels DAPI -o a.tif --table a.csv") == 0
    assert segment(f"alone.tif {BOX} -o b.tif") == 0
    alone = gpucore.io.read_mask("b.tif")
    np.testing.assert_array_equal(gpucore.io.read_mask("a.tif"), alone)
    [row] = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert float(row["mean_0"]) == pytest.approx(other[alone].mean())

    Path("list.csv").write_text("image,x0,y0,z0,x1,y1,z1\n" + "a.ome.tif,4,2,1,25,22,11\n")
    assert batch("list.csv", channels=["DAPI"]).made == 1
    np.testing.assert_array_equal(gpucore.io.read_mask(*Path("out").glob("a*.tif")), alone)
    assert batch("list.csv", channels=[0]).made == 1
    assert segment(f"a.ome.tif {BOX} --channels GFP -o a.tif") == 2
    assert "0 (Noise), 1 (DAPI)" in capsys.readouterr().err


def test_a_batch_takes_each_series_as_one_image_and_tells_nothing_of_the_patient():
    description = {"SeriesDescription": "for Mr Alonso Q."}
    paths = write_series(Path("in/case1/1.2.840.7"), ball(), **description)
    write_series(Path("in/case2"), ball(), **description)
    write_series(Path("in/case2"), ball(), series=4, **description)
    save(dataset(ball()[6]), Path("in/xrays/IM1"))
    sitk.WriteImage(itk_scan(ball()), "in/case3.mhd")
    for stem in ("case1/1.2.840.7", "case2", "case3"):
        gpucore.io.write_labels(f"in/{stem}-prior.tif", INSIDE)
    gpucore.io.write_labels("in/xrays/IM1-prior.png", INSIDE[6])

    kinds = ["mask", "table", "overlay", "cutout"]
    rows = {row.image: row for row in batch("in", kinds=kinds).rows}
    expected = {"case1/1.2.840.7": "done", "case2": "failed", "case3.mhd": "done", "xrays/IM1": "done"}
    assert {name: row.status for name, row in rows.items()} == expected
    assert "several images: 3, 4" in rows["case2"].note
    assert_is_the_ball("out/case1/1.2.840.7.nii.gz")
    written = b"".join(file.read_bytes() for file in Path("out").rglob("*") if file.is_file())
    assert not any(secret.encode() in written for secret in SECRETS)

    assert batch("in", kinds=kinds).made == 0
    paths[-1].write_bytes(paths[-1].read_bytes()[:-1] + b"\1")
    Path("in/case3.raw").write_bytes((ball() + 1).tobytes())
    assert batch("in", kinds=kinds).made == 2


def test_a_list_names_folders_and_the_batch_writes_slicers_files(capsys):
    write_series(Path("images/ct"), ball())
    write_series(Path("images/ct"), ball()[:3], series=4)
    for z, plane in enumerate(ball()):
        gpucore.io.write_image(f"images/stack/z{z}.png", plane)
    rows = "".join(f"{name},4,2,1,25,22,11,kidney\n" for name in ("ct", "stack"))
    Path("list.csv").write_text("image,x0,y0,z0,x1,y1,z1,class\n" + rows)
    words = "batch list.csv -o out --series 3 --as mask --as surfaces --format seg.nrrd --json"
    assert main([*words.split(), "--backend", "cpu", "--model", "none", "--workers", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["made"] == 2
    for name in ("ct", "stack"):
        assert_is_the_ball(f"out/{name}.seg.nrrd")
        assert gpucore.io.read_segments(f"out/{name}.seg.nrrd")[1].name == "kidney"
        assert Path(f"out/{name}_surfaces.stl").is_file()


def test_a_batch_of_a_folder_that_is_one_series_says_so():
    write_series(Path("ct"), ball())
    with pytest.raises(gpucore.InputError, match="Give each series a folder, and name the one above"):
        batch("ct")


def test_a_last_slice_that_failed_to_copy_is_reported(capsys):
    paths = write_series(Path("ct"), ball())
    Path("ct/README").touch()
    assert segment(f"ct {BOX} -o a.nrrd") == 0
    paths[-1].write_bytes(b"")
    assert segment(f"ct {BOX} -o a.nrrd") == 2
    assert f"{paths[-1].name} is empty" in capsys.readouterr().err


def test_no_slice_is_dropped_for_the_spelling_of_its_name():
    for z, plane in enumerate(ball()):
        gpucore.io.write_image({0: "s/Z0.tif", 11: "s/z11.tiff"}.get(z, f"s/z{z}.tif"), plane)
    np.testing.assert_array_equal(gpucore.read_image("s").pixels, ball())
    gpucore.io.write_image("s/z03.tif", ball()[0])
    with pytest.raises(gpucore.InputError, match=r"z03\.tif and z3\.tif have the same number"):
        gpucore.read_image("s")


def test_a_missing_hdf5_plugin_is_not_called_damage():
    with pytest.importorskip("h5py").File("a.h5", "w") as store:
        store.create_dataset("raw", (8, 8), "u2", compression=32999, allow_unknown_filter=True)
    with pytest.raises(gpucore.InputError, match=r"plugin \(filter 32999\)"):
        gpucore.read_image("a.h5")


def dice(capsys, *files):
    assert main(["compare", *files, "--json", "--backend", "cpu"]) == 0
    return json.loads(capsys.readouterr().out)["dice"]


def test_a_part_is_scored_on_the_whole_grid_in_ome_zarr_and_at_a_finer_resolution(capsys):
    pytest.importorskip("zarr")
    half = INSIDE[6:]
    fine = half.repeat(2, 0).repeat(2, 1)
    fine_affine = np.array([[1, 0, 0, 0], [0, 0.5, 0, -0.25], [0, 0, 1, 11.5], [0, 0, 0, 1]])
    for name, mask, place in (
        ("all.zarr", INSIDE, {"spacing": (2, 1, 1)}),
        ("half.zarr", half, {"spacing": (2, 1, 1), "origin": (12, 0, 0)}),
        ("all.nii", INSIDE, {"affine": np.diag([1, 1, 2, 1.0])}),
        ("half.nii", fine, {"affine": fine_affine}),
    ):
        gpucore.io.write_labels(name, mask, like=gpucore.io.Image(mask, "ZYX", **place))
    expected = pytest.approx(2 * half.sum() / (half.sum() + INSIDE.sum()))
    for suffix in (".zarr", ".nii"):
        assert dice(capsys, f"half{suffix}", f"all{suffix}") == expected
        assert dice(capsys, f"all{suffix}", f"half{suffix}") == expected
