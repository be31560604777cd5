"""What converters leave in a header reaches neither a project nor an export."""

import gzip
import io
import zipfile

import nibabel
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
import tifffile

import gpucore
from kerf.document import Document, load_project, save_project

NAME = "Quixote"
VOLUME = np.arange(6 * 7 * 8, dtype=np.uint16).reshape(6, 7, 8)
AFFINE = np.array([[0, -2.0, 0, 5], [3, 0, 0, 6], [0, 0, 4, 7], [0, 0, 0, 1]])


def every_byte(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(every_byte(archive.read(name)) for name in archive.namelist())


def has_name(content):
    return NAME.encode() in content.replace(b"\0", b"")  # ImageJ writes UTF-16.


def nifti(folder, version=nibabel.Nifti1Image):
    scan = version(VOLUME.T, AFFINE)
    scan.set_qform(AFFINE, "scanner")
    scan.header["descrip"] = scan.header["aux_file"] = scan.header["intent_name"] = NAME
    scan.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", NAME.encode()))
    scan.to_filename(folder / "a.nii")
    return folder / "a.nii"


def nifti_2(folder):
    return nifti(folder, nibabel.Nifti2Image)


def imagej(folder):
    stated = {"axes": "ZYX", "Info": f"Name: {NAME}", "unit": "mm", "spacing": 3}
    tifffile.imwrite(folder / "a.tif", VOLUME, imagej=True, resolution=(2, 2), metadata=stated)
    return folder / "a.tif"


def ome(folder):
    tifffile.imwrite(folder / "a.ome.tif", VOLUME, metadata={"axes": "ZYX", "Name": NAME})
    return folder / "a.ome.tif"


def png(folder):
    text = PIL.PngImagePlugin.PngInfo()
    text.add_text("dcm:Patient'sName", NAME)
    PIL.Image.fromarray(VOLUME[0]).save(folder / "a.png", pnginfo=text)
    return folder / "a.png"


@pytest.mark.parametrize("write", [nifti, nifti_2, imagej, ome, png])
def test_a_project_and_the_exports_hold_no_text_of_the_header(write, tmp_path):
    path = write(tmp_path)
    assert has_name(path.read_bytes())
    document = Document.of_image(path)
    save_project(tmp_path / "a.kerf", document.source, document.snapshot())
    again = load_project(tmp_path / "a.kerf")
    assert again.source.is_in(path)
    assert not has_name(every_byte((tmp_path / "a.kerf").read_bytes()))
    assert not has_name(again.image.nifti_header or b"")
    np.testing.assert_array_equal(again.image.pixels, document.image.pixels, strict=True)

    for suffix in (".nii.gz", ".tif", ".npy", ".nrrd"):
        for name, image in (("direct", document.image), ("saved", again.image)):
            gpucore.io.write_labels(tmp_path / f"{name}{suffix}", image.pixels, like=image)
        content = (tmp_path / f"direct{suffix}").read_bytes()
        assert content == (tmp_path / f"saved{suffix}").read_bytes()
        assert not has_name(gzip.decompress(content) if suffix == ".nii.gz" else content)
