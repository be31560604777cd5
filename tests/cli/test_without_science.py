"""Without the extra `science`, each format says how to install it."""

import csv
import os
import subprocess
import sys

import numpy as np

import gpucore

BLOCK = "import sys; sys.modules.update(dict.fromkeys(['pydicom', 'nrrd', 'SimpleITK', 'h5py', 'zarr']))"
DICOM = bytes(128) + b"DICM"
FILES = {
    "ct/IM1": DICOM,
    "ct/IM2": DICOM,
    "a.nrrd": b"NRRD0004\n",
    "b.mha": b"ObjectType = Image\n",
    "c.zarr/.zgroup": b"{}",
    "d.h5": b"\x89HDF\r\n\x1a\n",
}
FORMATS = {"ct": "DICOM", "a.nrrd": "NRRD", "b.mha": "MetaImage", "c.zarr": "OME-Zarr", "d.h5": "HDF5"}


def test_a_batch_names_each_format_and_the_command(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    gpucore.io.write_image(tmp_path / "e.tif", np.zeros((6, 8, 8), np.uint8))
    rows = "".join(f"{name},1,1,1,5,5,5\n" for name in (*FORMATS, "e.tif"))
    (tmp_path / "list.csv").write_text("image,x0,y0,z0,x1,y1,z1\n" + rows)
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked" / "sitecustomize.py").write_text(BLOCK)  # for the workers too
    paths = os.pathsep.join([str(tmp_path / "blocked"), *sys.path])
    script = "import kerf.cli; kerf.cli.main('batch list.csv -o out --backend cpu --workers 1'.split())"
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, check=True
    )

    report = csv.DictReader((tmp_path / "out" / "report.csv").read_text("utf-8-sig").splitlines())
    notes = {row["image"]: row["note"] for row in report if row["status"] != "done"}
    assert notes.keys() == FORMATS.keys()
    for name, format_name in FORMATS.items():
        assert f"{format_name} needs the package" in notes[name]
        assert 'pip install ".[science]"' in notes[name]
