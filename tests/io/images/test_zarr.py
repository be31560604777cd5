"""OME-Zarr and plain Zarr. The stores to read are built here with zarr itself, from the specification."""

import json

import numpy as np
import pytest

import gpucore
from gpucore.io import Image, read_labels, write_image, write_labels

zarr = pytest.importorskip("zarr")

VALUES = np.random.default_rng(0).integers(0, 4000, (2, 2, 6, 20, 30)).astype(np.uint16)
AXES = [
    {"name": "t", "type": "time"},
    {"name": "c", "type": "channel"},
    {"name": "z", "type": "space", "unit": "micrometer"},
    *({"name": name, "type": "space", "unit": "nanometer"} for name in "yx"),
]
both_versions = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scan(path="scan.zarr", version=3):
    def level(name, side):
        scale = {"type": "scale", "scale": [1, 1, 2, side, side]}
        shift = {"type": "translation", "translation": [0, 0, 1, 50, 70]}
        return {"path": name, "coordinateTransformations": [scale, shift]}

    described = {
        "multiscales": [{"axes": AXES, "datasets": [level("s0", 250), level("s1", 500)]}],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    }
    group = zarr.create_group(
        path, zarr_format=version, attributes={"ome": described} if version == 3 else described
    )
    group.create_array("s0", data=VALUES, chunks=(1, 1, 4, 8, 8))
    group.create_array("s1", data=VALUES[..., ::2, ::2])
    return path


@both_versions
def test_axes_scales_units_and_channel_names_are_read(version):
    image = gpucore.read_image(scan(version=version))
    assert (image.axes, image.spacing, image.unit) == ("TZYXC", (2000, 250, 250), "nm")
    assert (image.channel_names, image.origin) == (("DAPI", "GFP"), (1000, 50, 70))
    np.testing.assert_array_equal(image.pixels, np.moveaxis(VALUES, 1, -1))


@both_versions
def test_a_level_can_be_named_by_its_folder(version):
    image = gpucore.read_image(scan(version=version) + "/s1")
    assert (image.axes, image.shape, image.spacing) == ("TZYXC", (2, 6, 10, 15), (2000, 500, 500))


def test_a_lazy_image_reads_only_the_chunks_that_are_sliced(tmp_path):
    image = gpucore.read_image(scan(), lazy=True).at_time(1)
    (tmp_path / "scan.zarr/s0/c/1/0/0/0/0").write_bytes(b"damage")
    np.testing.assert_array_equal(image.pixels[5, 9:, ::-3, 1], VALUES[1, 1, 5, 9:, ::-3])
    np.testing.assert_array_equal(image.levels[0][2, ..., 0], VALUES[1, 0, 2, ::2, ::2])
    with pytest.raises(gpucore.InputError, match="damaged or cut short"):
        image.loaded()


@both_versions
def test_a_plain_array_is_read_as_npy_is(version):
    zarr.create_array("a.zarr", data=VALUES[0, 0].astype(">u2"), zarr_format=version)
    image = gpucore.read_image("a.zarr", axes="ZYX")
    assert (image.pixels.dtype, image.spacing) == (np.uint16, None)
    np.testing.assert_array_equal(image.pixels, VALUES[0, 0])
    zarr.create_array("b.zarr", data=VALUES[0], zarr_format=version)
    with pytest.raises(gpucore.io.AmbiguousAxesError):
        gpucore.read_image("b.zarr")


def test_a_plain_array_may_name_its_dimensions():
    zarr.create_array("a.zarr", data=VALUES[0], dimension_names=["channel", "x", "y", "z"])
    np.testing.assert_array_equal(gpucore.read_image("a.zarr").pixels, VALUES[0].T)


def test_a_store_of_several_images_asks_which():
    zarr.create_group("plate.zarr").create_group("A")
    scan("plate.zarr/A/1"), scan("plate.zarr/A/2")
    with pytest.raises(gpucore.io.AmbiguousSeriesError) as raised:
        gpucore.read_image("plate.zarr")
    assert list(raised.value.choices) == ["A/1", "A/2"]
    assert gpucore.read_image("plate.zarr", series="A/2").channel_names == ("DAPI", "GFP")


def test_a_store_too_large_for_memory_is_refused_unless_lazy():
    zarr.create_array("a.zarr", shape=(4096,) * 3, dtype="u2", chunks=(64,) * 3)
    with pytest.raises(gpucore.InputError, match="past the limit"):
        gpucore.read_image("a.zarr")
    assert gpucore.read_image("a.zarr", lazy=True).pixels[4000, 5, 5] == 0


@pytest.mark.parametrize(("version", "file", "stated"), [(2, ".zattrs", "0.4"), (3, "zarr.json", "0.5")])
def test_an_image_is_written_with_a_pyramid_of_means(tmp_path, version, file, stated):
    pixels = np.random.default_rng(0).integers(0, 255, (3, 40, 1030, 2)).astype(np.uint8)
    image = Image(pixels, "ZYXC", (3, 0.5, 0.5), "µm", channel_names=("a", "b"), zarr_format=version)
    write_image("out.ome.zarr", image)
    back = gpucore.read_image("out.ome.zarr")
    assert (back.spacing, back.unit, back.channel_names) == (image.spacing, "µm", ("a", "b"))
    np.testing.assert_array_equal(back.pixels, pixels)

    stored = json.loads((tmp_path / "out.ome.zarr" / file).read_text())
    described = stored["attributes"]["ome"] if version == 3 else stored
    [scales] = described["multiscales"]
    assert (described if version == 3 else scales)["version"] == stated
    assert [axis["name"] for axis in scales["axes"]] == [*"czyx"]
    assert scales["axes"][-1] == {"name": "x", "type": "space", "unit": "micrometer"}
    assert scales["datasets"][1]["coordinateTransformations"] == [
        {"type": "scale", "scale": [1, 3, 1, 1]},
        {"type": "translation", "translation": [0, 0, 0.25, 0.25]},
    ]
    halved = zarr.open_array("out.ome.zarr/1")
    assert halved[1, 2, 3, 4] == np.rint(pixels[2, 6:8, 8:10, 1].mean())


def test_labels_read_back_as_written_and_lie_over_their_image():
    like = gpucore.read_image(scan()).at_time(0)
    labels = np.zeros(like.shape, int)
    labels[2, 3:9, 4:9], labels[4, 10:, 20:] = 255, 128
    write_labels("labels.zarr", labels, like=like)
    back = read_labels("labels.zarr", like)
    assert (back.spacing, back.origin, back.zarr_format) == (like.spacing, like.origin, 3)
    np.testing.assert_array_equal(back.pixels, labels)


def test_only_a_store_that_kerf_wrote_is_replaced(tmp_path):
    for value in (1, 2):
        write_labels("labels.zarr", np.full((4, 5), value))
    assert gpucore.read_image("labels.zarr").pixels.max() == 2
    with pytest.raises(gpucore.InputError, match="Kerf did not write"):
        write_labels(scan(), np.ones((4, 5), int))
    assert gpucore.read_image("scan.zarr").shape == (2, 6, 20, 30)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.zarr", "scan.zarr"]


@both_versions
def test_a_label_store_joins_its_images_labels_and_keeps_its_pyramid(version, caplog):
    like = gpucore.read_image(scan(version=version), lazy=True).at_time(0)
    store = gpucore.io.LabelStore("scan.zarr/labels/cells", like, np.uint16)
    store.create()
    expected, area = np.zeros(like.shape, np.uint16), np.s_[1:3, 3:8, 5:12]
    store[area] = expected[area] = np.arange(70).reshape(2, 5, 7)
    read_labels("scan.zarr/labels/cells")
    assert "unfinished" in caplog.text
    store.finish()
    caplog.clear()
    np.testing.assert_array_equal(read_labels("scan.zarr").pixels, expected)
    assert not caplog.text
    np.testing.assert_array_equal(zarr.open_array("scan.zarr/labels/cells/1"), expected[:, ::2, ::2])
    listed = zarr.open_group("scan.zarr/labels", zarr_format=version).attrs
    assert listed.get("ome", listed)["labels"] == ["cells"]
    assert gpucore.read_image("scan.zarr").channel_names == ("DAPI", "GFP")
