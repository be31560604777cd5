"""Seeded damage to files of each format: the right pixels or a one-line message, and nothing else."""

import gzip
import io

import numpy as np
import PIL.Image
import pytest
import tifffile

import gpucore

pytestmark = pytest.mark.filterwarnings("ignore")
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
STACK = np.random.default_rng(1).integers(0, 4096, (5, 12, 20), np.uint16)


def pillow(name, mode="RGB"):
    return lambda file: PIL.Image.fromarray(PIXELS).convert(mode).save(file, name)


def nifti(version, pack=bytes):
    def write(file):
        kind = getattr(pytest.importorskip("nibabel"), f"Nifti{version}Image")
        file.write(pack(kind(STACK, np.diag([1, -2, 3, 1])).to_bytes()))

    return write


WRITERS = {
    "NIfTI-1": nifti(1),
    "NIfTI-2": nifti(2),
    "gzipped NIfTI": nifti(1, gzip.compress),
    **{name: pillow(name) for name in ("PNG", "JPEG", "WEBP", "BMP", "GIF", "PPM", "TIFF")},
    "palette PNG": pillow("PNG", "P"),
    "plain PGM": lambda file: file.write(b"P2 3 2 999\n1 22 333\n4 55 6"),
    "npy": lambda file: np.save(file, STACK),
    "ImageJ": lambda file: tifffile.imwrite(file, STACK, imagej=True, metadata={"axes": "ZYX"}),
    "OME": lambda file: tifffile.imwrite(file, STACK, ome=True, metadata={"axes": "ZYX"}),
    "shaped": lambda file: tifffile.imwrite(file, STACK, compression="zlib"),
    "pages": lambda file: tifffile.imwrite(file, STACK, compression="zlib", metadata=None),
    "tiles": lambda file: tifffile.imwrite(file, STACK[0], tile=(16, 16)),
}


@pytest.fixture(params=WRITERS)
def content(request):
    file = io.BytesIO()
    WRITERS[request.param](file)
    return file.getvalue()


def outcome(path, content, read=gpucore.read_image):
    path.write_bytes(content)
    try:
        return read(path)
    except gpucore.InputError as error:
        message = str(error)
    assert str(path) in message
    assert "\n" not in message
    return None


def test_a_file_cut_short_is_refused_or_still_whole(tmp_path, content):
    whole = outcome(tmp_path / "a", content).pixels
    for length in np.linspace(0, len(content) - 1, 40, dtype=int):
        if image := outcome(tmp_path / "a", content[:length]):
            np.testing.assert_array_equal(image.pixels, whole, f"cut to {length} of {len(content)} bytes")


def test_changed_bytes_never_raise_anything_else(tmp_path, content, monkeypatch):
    # A changed header may claim gigabytes that are within the real limit.
    monkeypatch.setattr("gpucore.io._limits.MAX_DECODED_BYTES", 2**22)
    random = np.random.default_rng(2)
    for _ in range(40):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(0, min(len(content), 300), 2)] = random.integers(0, 256, 2)
        for read in (
            gpucore.read_image,
            gpucore.io.read_strokes,
            gpucore.io.read_labels,
            gpucore.io.read_prior,
        ):
            outcome(tmp_path / "a", damaged.tobytes(), read)
