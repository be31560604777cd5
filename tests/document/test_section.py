from itertools import permutations, product

import nibabel
import numpy as np
import pytest

import gpucore
from gpucore.pixels import Region
from kerf.document import Footprint, Section

# Indexed towards the patient's right, front and head, with voxels of 1, 2 and 3 mm.
BODY = np.arange(4 * 5 * 6, dtype=np.int16).reshape(4, 5, 6)
STORAGE_ORDERS = [
    np.column_stack([order, signs])
    for order, signs in product(permutations(range(3)), [(1, 1, 1), (-1, 1, 1), (1, -1, -1)])
]


def sections(order, tmp_path, tilt=0):
    turn = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(tilt, tilt / 2))
    nibabel.save(
        nibabel.Nifti1Image(BODY, turn @ np.diag([1, 2, 3, 1])).as_reoriented(order), tmp_path / "a.nii"
    )
    image = gpucore.read_image(tmp_path / "a.nii")
    first = Section.first(image)
    # The slice through BODY[1, 1, 1], wherever that is stored.
    cell = np.argwhere(image.pixels == BODY[1, 1, 1])[0]
    return image, {axis.title: first.across(axis.number, cell[axis.number]) for axis in first.axes}


@pytest.mark.parametrize("tilt", [0, 0.4])
@pytest.mark.parametrize("order", STORAGE_ORDERS)
def test_a_patient_is_upright_however_the_file_is_stored(order, tilt, tmp_path):
    image, views = sections(order, tmp_path, tilt)
    expected = {
        "Axial": (BODY[::-1, ::-1, 1].T, (1, 2), "APRL"),
        "Coronal": (BODY[::-1, 1, ::-1].T, (1, 3), "SIRL"),
        "Sagittal": (BODY[1, ::-1, ::-1].T, (1, 1.5), "SIAP"),
    }
    for title, (pixels, stretch, ends) in expected.items():
        assert np.array_equal(views[title].of(image.pixels), pixels)
        assert views[title].stretch == pytest.approx(stretch)
        assert "".join(axis.ends for axis in views[title].in_plane) == ends


@pytest.mark.parametrize("order", STORAGE_ORDERS)
def test_what_is_drawn_on_the_screen_lands_on_the_voxels_shown_there(order, tmp_path):
    image, views = sections(order, tmp_path)
    rect, covered = Region.of_box((1, 0, 4, 2)), np.array([[1, 0, 0], [1, 1, 0]], bool)
    for section in views.values():
        shown, lifted = section.of(image.pixels), section.in_image(Footprint(rect, covered))
        assert {*image.pixels[lifted.area.slices][lifted.covered]} == {*rect.of(shown)[covered]}
        assert section.rect_of(lifted.area) == rect
        assert image.pixels[section.cell_at(3, 1)] == shown[1, 3]
        assert section.point_of(section.cell_at(3, 1)) == (3, 1)


def test_a_block_shows_only_in_its_own_slices():
    first = Section.first(gpucore.io.Image(np.zeros((9, 9, 9)), "ZYX"))
    seen = [first.across(0, z).rect_of(Region(1, 2, 3, 7, 8, 5)) for z in (2, 3, 4, 5)]
    assert [rect and rect.box(2) for rect in seen] == [None, (1, 2, 7, 8), (1, 2, 7, 8), None]
