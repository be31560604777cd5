"""The header of NIfTI-1 and NIfTI-2 files, as nibabel interprets it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import InputError

HEADER_BYTES = {1: 348, 2: 540}  # by version
AXES = "CTZYX"  # in C order: the format's first index varies fastest
UNITS = {1: "m", 2: "mm", 3: "µm"}  # by the low three bits of xyzt_units
CHUNK_BYTES = 2**24  # gzip copies what passes through it


def nifti_version(start: bytes) -> int | None:
    """From a file's first 348 bytes. "ni1" and "ni2" mark the header of a pair of files."""
    if start[344:348] in (b"n+1\0", b"ni1\0"):
        return 1
    return 2 if start[4:8] in (b"n+2\0", b"ni2\0") else None


def header_type(version: int) -> Any:
    import nibabel

    return nibabel.nifti1.Nifti1Header if version == 1 else nibabel.nifti2.Nifti2Header


def parse_header(block: bytes) -> Any:
    header = header_type(1 if len(block) == HEADER_BYTES[1] else 2)(block, check=False)
    if header["magic"].item() == header.pair_magic:
        raise InputError("it is the header of a .hdr and .img pair. Convert the pair to one .nii file.")
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # The qform's handedness; 0 is common.
    header["pixdim"][1:4] = [abs(size) if 0 < abs(size) < math.inf else 1 for size in header["pixdim"][1:4]]
    return header


def affine_of(header: Any) -> NDArray[np.float64] | None:
    """The sform, or else the qform."""
    if header["sform_code"] <= 0 and header["qform_code"] <= 0:
        return None
    affine: NDArray[np.float64] = header.get_sform() if header["sform_code"] > 0 else header.get_qform()
    return affine if np.isfinite(affine).all() and np.linalg.det(affine) != 0 else None
