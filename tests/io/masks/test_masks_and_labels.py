import numpy as np
import PIL.Image
import pytest
import tifffile

from gpucore import InputError
from gpucore.io import Image, read_labels, read_mask, read_strokes, write_labels
from kerf.samples import SAMPLES

STROKE = np.zeros((40, 56), bool)
STROKE[11:19, 5:43] = True


def painted(paper, ink, dtype=np.uint8):
    return PIL.Image.fromarray(np.array([paper, ink], dtype)[STROKE.astype(int)])


def indexed(paper_index, ink_index, palette, **info):
    picture = painted(paper_index, ink_index)
    picture.putpalette([value for color in palette for value in color])
    picture.info.update(info)
    return picture


BLACK, WHITE, RED = (0, 0, 0), (255, 255, 255), (255, 0, 0)
STROKE_FILES = {
    "white on black.png": painted(0, 255),
    "ones.png": painted(0, 1),
    "one bit.png": painted(0, 255).convert("1"),
    "one bit.tif": painted(0, 255).convert("1"),
    "deep.png": painted(0, 1, np.uint16),
    "nan.tif": painted(np.nan, 0.5, np.float32),
    "dark blue on black.png": painted(BLACK, (0, 0, 9)),
    "red on white.bmp": painted(WHITE, RED),
    "yellow on white.png": painted(WHITE, (255, 255, 0)),
    "opaque with alpha.png": painted((*BLACK, 255), (*WHITE, 255)),
    "black on a layer.png": painted((*BLACK, 0), (*BLACK, 255)),
    "layer hiding white.png": painted((*WHITE, 0), (*RED, 255)),
    "faint layer.tif": painted((*BLACK, 0), (*RED, 20)),
    "grey layer.png": painted((255, 0), (0, 255)),
    "dark grey layer.png": painted((0, 0), (50, 255)),
    "layer.webp": painted((*BLACK, 0), (*RED, 255)),
    "ripples.jpg": painted(0, 255),
    "red ripples.jpg": painted(BLACK, RED),
    "palette.png": indexed(0, 1, [BLACK, RED]),
    "palette with blue paper.png": indexed(0, 1, [(0, 0, 90), RED]),
    "palette of blacks.png": indexed(0, 1, [BLACK, BLACK]),
    "palette with ink first.png": indexed(1, 0, [WHITE, BLACK]),
    "palette with red first.gif": indexed(1, 0, [RED, WHITE]),
    "palette layer.png": indexed(1, 0, [BLACK, WHITE], transparency=1),
}


@pytest.mark.parametrize("name", STROKE_FILES)
def test_strokes_are_found_however_they_were_saved(tmp_path, name):
    STROKE_FILES[name].save(tmp_path / name, subsampling=0)
    np.testing.assert_array_equal(read_mask(tmp_path / name), STROKE, strict=True)
    np.testing.assert_array_equal(read_strokes(tmp_path / name), STROKE)


@pytest.mark.parametrize("paper", [0, (*WHITE, 0)])
def test_a_blank_file_marks_nothing(tmp_path, paper):
    painted(paper, paper).save(tmp_path / "a.png")
    assert not read_mask(tmp_path / "a.png").any()


def test_a_photo_is_not_taken_for_strokes():
    with pytest.raises(InputError, match="looks like a photo"):
        read_mask(SAMPLES[0].image)


@pytest.mark.parametrize(("shape", "hint"), [((40, 57), "image's size"), ((56, 40), "turn it upright")])
def test_a_mask_of_another_size_is_refused(tmp_path, shape, hint):
    painted(0, 255).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=f"is 56x40, and the image is {shape[1]}x{shape[0]}.*{hint}"):
        read_mask(tmp_path / "a.png", shape)


@pytest.mark.parametrize(
    ("name", "picture", "label"),
    [
        ("palette.png", indexed(0, 2, [WHITE, BLACK, RED]), 2),
        ("palette.tif", indexed(0, 2, [WHITE, BLACK, RED]), 2),
        ("grey as rgb.png", painted(BLACK, (7, 7, 7)), 7),
        ("panoptic.png", painted(BLACK, (1, 2, 3)), 0x030201),
        ("layer.png", painted((9, 0), (4, 255)), 4),
        ("whole floats.tif", painted(0, 70_000, np.float32), 70_000),
        ("one bit.png", painted(0, 255).convert("1"), 1),
    ],
)
def test_labels_keep_their_numbers(tmp_path, name, picture, label):
    picture.save(tmp_path / name)
    labels = read_labels(tmp_path / name).pixels
    assert labels.dtype.kind in "ui"
    np.testing.assert_array_equal(labels, STROKE * label)


@pytest.mark.parametrize(
    ("name", "picture", "cause"),
    [
        ("a.jpg", painted(0, 3), "lossy"),
        ("a.tif", painted(0, 0.5, np.float32), "whole numbers"),
        ("a.tif", painted(0, np.nan, np.float32), "whole numbers"),
        ("a.tif", painted(0, -1, np.int32), "the least here is -1"),
    ],
)
def test_what_cannot_be_labels_is_refused(tmp_path, name, picture, cause):
    picture.save(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / name)


@pytest.mark.parametrize(
    ("most", "dtype"), [(255, "uint8"), (256, "uint16"), (65_535, "uint16"), (65_536, "uint32")]
)
def test_labels_widen(tmp_path, most, dtype):
    labels = np.array([[0, 1], [most - 1, most]])
    for name in ("a.png", "a.TIF", "a.NPY"):
        write_labels(tmp_path / name, labels)
        np.testing.assert_array_equal(read_labels(tmp_path / name).pixels, labels)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.TIF"), labels.astype(dtype), strict=True)
    with PIL.Image.open(tmp_path / "a.png") as picture:
        assert picture.getpixel((1, 1)) == (most if most < 65_536 else (0, 0, 1))


@pytest.mark.parametrize("shape", [(3, 5, 6), (4, 5, 6), (5, 6, 3), (2, 3, 5, 6)])
@pytest.mark.parametrize("suffix", [".tif", ".npy"])
def test_a_label_stack_is_never_taken_for_colors(tmp_path, shape, suffix):
    labels = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)
    write_labels(tmp_path / f"a{suffix}", labels)
    np.testing.assert_array_equal(read_labels(tmp_path / f"a{suffix}").pixels, labels)


def test_three_slices_that_tifffile_stored_as_color_planes_are_a_stack(tmp_path):
    labels = np.arange(90, dtype=np.uint16).reshape(3, 5, 6)
    tifffile.imwrite(tmp_path / "a.tif", labels, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_labels(tmp_path / "a.tif").pixels, labels)


@pytest.mark.parametrize(("axes", "spacing"), [("ZYX", (2, 0.25, 0.5)), ("TYX", (0.25, 0.5))])
def test_labels_keep_the_axes_and_spacing_of_their_image(tmp_path, axes, spacing):
    image = Image(np.zeros((3, 5, 6, 4)), axes + "C", spacing, "µm", has_alpha=True)
    write_labels(tmp_path / "a.tif", np.ones((3, 5, 6), int), like=image)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert (tiff.series[0].axes, tiff.pages[0].resolution) == (axes, (2, 4))
    labels = read_labels(tmp_path / "a.tif")
    assert (labels.axes, labels.spacing, labels.unit) == (axes, spacing, "µm")
    with pytest.raises(InputError, match="labels are 6x5, but their image is 6x5x3"):
        write_labels(tmp_path / "b.tif", np.ones((5, 6), int), like=image)


def test_a_boolean_mask_is_black_and_white(tmp_path):
    write_labels(tmp_path / "a.png", STROKE)
    with PIL.Image.open(tmp_path / "a.png") as picture:
        np.testing.assert_array_equal(picture, STROKE * 255)


@pytest.mark.parametrize(
    ("name", "labels", "cause"),
    [
        ("a.jpg", [[1]], "must end in one of"),
        ("a.png", np.ones((2, 5, 5), int), r"cannot hold a stack\. Use \.tif"),
        ("a.png", [[2**24]], r"Use \.tif"),
        ("a.png", [1, 2], "two axes"),
        ("a.png", [[-1]], "start at 0"),
    ],
)
def test_labels_are_never_written_wrongly(tmp_path, name, labels, cause):
    with pytest.raises(InputError, match=cause):
        write_labels(tmp_path / name, labels)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_an_opaque_alpha_channel_leaves_strokes_their_numbers(tmp_path, mode):
    numbers = np.uint8([[1, 0, 2], [0, 0, 2]])
    PIL.Image.fromarray(numbers).convert(mode).save(tmp_path / "strokes.png")
    np.testing.assert_array_equal(read_strokes(tmp_path / "strokes.png"), numbers)


def test_an_opaque_alpha_channel_leaves_a_color_label_image_its_numbers(tmp_path):
    numbers = np.kron(np.arange(300).reshape(15, 20) * 300, np.pad(np.ones((6, 6), int), 2))
    write_labels(tmp_path / "labels.png", numbers)
    PIL.Image.open(tmp_path / "labels.png").convert("RGBA").save(tmp_path / "opaque.png")
    np.testing.assert_array_equal(read_strokes(tmp_path / "opaque.png"), numbers)


@pytest.mark.parametrize("shape", [(5, 9), (1000, 1), (1, 1_000_001)])
@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_labels_of_any_shape_and_order_are_read_by_pillow_as_written(shape, dtype, tmp_path):
    labels = np.random.default_rng(0).integers(0, 2 if dtype is bool else 256, shape[::-1]).astype(dtype).T
    write_labels(tmp_path / "labels.png", labels)
    PIL.Image.open(tmp_path / "labels.png").verify()
    np.testing.assert_array_equal(np.asarray(PIL.Image.open(tmp_path / "labels.png")).astype(dtype), labels)
