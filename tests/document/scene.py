"""A small picture and a small volume, whose right masks are known from its geometry."""

import os

import nibabel
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import tifffile

RED, GREEN = (200, 40, 40), (40, 140, 60)


class Scene:
    """A red disc and a red square on green, 240 by 150. `box` holds both."""

    box = (30, 20, 210, 130)
    disc_box, square_box = (30, 20, 140, 130), (145, 30, 200, 90)
    disc_centre, square_centre, grass = (85, 75), (170, 60), (135, 110)

    def __init__(self, path, seed=0):
        y, x = np.mgrid[:150, :240]
        self.disc = np.hypot(x - 85, y - 75) <= 36
        self.square = (abs(x - 170) <= 11) & (abs(y - 60) <= 11)
        self.both = self.disc | self.square
        noise = np.random.default_rng(seed).integers(-6, 7, (150, 240, 3))
        self.pixels = (np.where(self.both[..., None], RED, GREEN) + noise).astype(np.uint8)
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(self.pixels).save(path)


class Volume:
    """A bright ball and a grey brick in the dark: 56 by 40 by 20 voxels, twice as deep as they are wide.

    The file's format follows its name. In NIfTI, x runs to the patient's right, y forwards and z upwards.
    """

    spacing = 1.0, 0.5, 0.5
    affine = np.array([[0.5, 0, 0, -14], [0, 0.5, 0, -10], [0, 0, 1, 3], [0, 0, 0, 1]])
    ball_centre, brick_centre = (9, 17, 18), (13, 28, 43)

    def __init__(self, path):
        z, y, x = np.mgrid[:20, :40, :56]
        self.ball = (2 * (z - 9)) ** 2 + (y - 17) ** 2 + (x - 18) ** 2 <= 11**2
        self.brick = (abs(z - 13) <= 3) & (abs(y - 28) <= 5) & (abs(x - 43) <= 6)
        noise = np.random.default_rng(0).integers(-40, 41, z.shape)
        self.pixels = (500 + 3000 * self.ball + 1500 * self.brick + noise).astype(np.uint16)
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, self.pixels)
        elif path.suffix == ".tif":
            metadata = {"axes": "ZYX", "spacing": 1.0, "unit": "um"}
            tifffile.imwrite(path, self.pixels, imagej=True, resolution=(2, 2), metadata=metadata)
        else:
            image = nibabel.Nifti1Image(self.pixels.T, self.affine)
            image.header.set_xyzt_units("mm")
            nibabel.save(image, path)


def tag(path, to=None):
    """Saves a PNG again, with the same pixels and a comment."""
    tags = PIL.PngImagePlugin.PngInfo()
    tags.add_text("Comment", os.urandom(4).hex())
    PIL.Image.fromarray(np.array(PIL.Image.open(path))).save(to or path, pnginfo=tags)
    return to or path
