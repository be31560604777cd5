"""Which class a pixel's value or colour stands for, in label images and in VOC's class maps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from gpucore import InputError
from tests.document.dataset.annotator import OpenImage, block, opened, picture
from tests.document.dataset.test_folders import fresh, indexed, voc
from tests.document.dataset.test_untidy import BOXES, CAT, COLORS, DOG, NEW, masks_by_name, stored


def test_voc_s_class_map_follows_its_objects():
    voc(*BOXES)
    void, ant = 255 * block(0, 38, 60, 40), block(52, 2, 58, 8)
    indexed("set/SegmentationObject/a.png", CAT + 2 * DOG + void)
    indexed("set/SegmentationClass/a.png", 8 * CAT + 12 * DOG + void)
    OpenImage(data_set := opened("set")).delete(1).paint(NEW, 2).rename(2, "sheep").add(ant, "ant")
    data_set.save()
    assert (stored("set/SegmentationClass/a.png") == 17 * (DOG | NEW) + 21 * ant + void).all()
    listed = Path("set/labelmap.txt").read_text().splitlines()
    assert (listed[1], listed[9], listed[22]) == ("background:0,0,0::", "cat:64,0,0::", "ant:128,64,128::")


RED, GREY, BLUE = (250, 50, 83), (128, 128, 128), (0, 0, 255)


def cvat_masks(*, objects=True):
    """As CVAT exports its format "Segmentation mask": in colours, and with no XML files."""
    picture("set/JPEGImages/a.jpg"), picture("set/JPEGImages/b.jpg")
    Path("set/labelmap.txt").write_text(
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\n"
        "cat:250,50,83::\ndog:128,128,128::\nfox:0,0,255::\n"
    )
    layers = {"Class": coloured((CAT, RED), (DOG, GREY)), "Object": COLORS}
    for name in [*layers][: 1 + objects]:
        Path(f"set/Segmentation{name}").mkdir()
        Image.fromarray(layers[name]).save(f"set/Segmentation{name}/a.png")


def coloured(*parts):
    return np.uint8(sum(mask[..., None] * np.array(color) for mask, color in parts))


def number_of(image, name):
    return next(entry.number for entry in image.snapshot.metadata.objects if entry.name == name)


@pytest.mark.parametrize("objects", [True, False], ids=["with objects", "classes alone"])
def test_cvat_s_masks_have_names_and_their_class_map_follows_them(objects):
    cvat_masks(objects=objects)
    image, ant = OpenImage(data_set := opened("set")), block(52, 2, 58, 8)
    assert masks_by_name(image) == {"cat": 100, "dog": 210}
    assert [one.name for one in data_set.classes] == ["cat", "dog", "fox"]
    cat, [new] = number_of(image, "cat"), image.snapshot.metadata.free_numbers(1)
    image.rename(cat, "fox").rename(new, "ant")
    labels = np.where(ant, np.uint16(new), np.where(NEW, np.uint16(cat), image.snapshot.labels))
    image.put(replace(image.snapshot, labels=labels))
    OpenImage(data_set, 1).add(CAT, "dog")
    assert not data_set.save().failures
    assert Path("set/labelmap.txt").read_text().splitlines()[-1] == "ant:0,0,128::"
    expected = coloured((CAT | NEW, BLUE), (DOG, GREY), (ant, (0, 0, 128)))
    assert (stored("set/SegmentationClass/a.png") == expected).all()
    assert (stored("set/SegmentationClass/b.png") == coloured((CAT, GREY))).all()
    assert masks_by_name(fresh()) == {"fox": 200, "dog": 210, "ant": 36}


def test_new_classes_of_two_images_get_a_colour_each_in_one_save():
    cvat_masks()
    data_set = opened("set")
    image = OpenImage(data_set)
    image.rename(number_of(image, "cat"), "ant")
    OpenImage(data_set, 1).add(CAT, "bee").add(DOG, "ant")
    assert not data_set.save().failures
    again = opened("set", "elsewhere")
    assert [masks_by_name(OpenImage(again, k)) for k in (0, 1)] == [
        {"ant": 100, "dog": 210},
        {"bee": 100, "ant": 210},
    ]


def test_label_images_that_count_from_one_keep_their_background():
    for name, labels in {"a": 1 + CAT + 2 * DOG, "b": 1 + block(0, 0, 60, 30)}.items():
        picture(f"set/images/{name}.png"), Path("set/masks").mkdir(exist_ok=True)
        Image.fromarray(np.uint8(labels)).save(f"set/masks/{name}.png")
    image = OpenImage(data_set := opened("set"))
    assert [*OpenImage(data_set, 1).snapshot.metadata.by_number] == [2]
    image.delete(2).rename(1, "object").paint(NEW, 1)
    data_set.save()
    assert (stored("set/masks/a.png") == 1 + 2 * DOG + 3 * NEW).all()


def label_images(**labels):
    for name, values in labels.items():
        picture(f"set/images/{name}.png"), Path("set/masks").mkdir(exist_ok=True)
        Image.fromarray(np.uint8(values)).save(f"set/masks/{name}.png")


def test_a_class_that_fills_one_image_does_not_shift_the_classes_of_the_others():
    label_images(a=CAT + 2 * DOG, b=1 + DOG)
    Path("set/classes.txt").write_text("background\nwater\nship\n")
    assert [masks_by_name(fresh(index=k)) for k in (0, 1)] == [
        {"water": 100, "ship": 210},
        {"water": 2190, "ship": 210},
    ]


def test_classes_that_count_from_one_stay_so_beside_a_new_file():
    label_images(b=1 + CAT + 2 * DOG), picture("set/images/a.png")
    Path("set/classes.txt").write_text("background\ncat\ndog\n")
    OpenImage(data_set := opened("set")).add(NEW, "dog")
    data_set.save()
    assert [masks_by_name(fresh(index=k)) for k in (0, 1)] == [{"dog": 100}, {"cat": 100, "dog": 210}]


def test_a_voc_object_that_fills_the_frame_is_no_background():
    voc(("wall", 1, 1, 60, 40, ""), BOXES[1])
    indexed("set/SegmentationObject/a.png", 1 + DOG)
    assert masks_by_name(fresh()) == {"wall": 2190, "dog": 210}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_names.txt", "_background_\ncat\ndog"),  # as labelme2voc.py writes it
        ("labelmap.txt", "Background:0,0,0::\ncat:1,90,170::\ndog:2,180,84::\n"),
        ("labelmap.txt", "cat:1,90,170::\ndog:2,180,84::\nunlabeled:0,0,0::\n"),
        ("LabelMap.txt", "background:0,0,0::\ncat:1,90,170::\ndog:2,180,84::\n"),
    ],
)
def test_a_class_map_has_its_names_from_any_list(name, text):
    picture("set/JPEGImages/a.jpg"), Path("set", name).write_text(text)
    indexed("set/SegmentationObject/a.png", 2 * CAT + DOG)
    indexed("set/SegmentationClass/a.png", CAT + 2 * DOG)
    image = OpenImage(data_set := opened("set"))
    assert masks_by_name(image) == {"cat": 100, "dog": 210}
    image.add(NEW, "ant")
    assert not data_set.save().failures
    assert (stored("set/SegmentationClass/a.png") == CAT + 2 * DOG + 3 * NEW).all()
    assert masks_by_name(fresh()) == {"cat": 100, "dog": 210, "ant": 100}


def test_a_voc_class_has_the_value_that_other_images_give_it():
    voc(BOXES[0])
    indexed("set/SegmentationObject/a.png", CAT), indexed("set/SegmentationClass/a.png", CAT)
    picture("set/JPEGImages/b.png")
    OpenImage(data_set := opened("set"), 1).add(NEW, "cat")
    assert not data_set.save().failures
    assert (stored("set/SegmentationClass/b.png") == NEW).all()
    OpenImage(data_set, 1).add(DOG, "weed")
    assert "which value weed has" in data_set.save().failures[0]
    assert not Path("set/labelmap.txt").exists()


@pytest.mark.parametrize("objects", [True, False], ids=["with objects", "classes alone"])
@pytest.mark.parametrize("name", ["a", "b"])
def test_cvat_s_colours_hold_after_an_optimiser_has_given_a_file_a_palette(name, objects):
    cvat_masks(objects=objects)
    for folder in Path("set").glob("Segmentation*"):
        (folder / "b.png").write_bytes((folder / "a.png").read_bytes())
    optimised = Image.fromarray(np.uint8(2 * CAT + DOG))
    optimised.putpalette([0, 0, 0, *GREY, *RED])
    optimised.save(path := f"set/SegmentationClass/{name}.png")
    image = OpenImage(data_set := opened("set"), "ab".index(name))
    assert masks_by_name(image) == {"cat": 100, "dog": 210}
    image.rename(number_of(image, "dog"), "fox")
    data_set.save()
    assert (np.array(Image.open(path).convert("RGB")) == coloured((CAT, RED), (DOG, BLUE))).all()


def test_two_classes_of_one_colour_are_named_and_nothing_is_saved():
    cvat_masks()
    with Path("set/labelmap.txt").open("a") as listed:
        listed.write("bee:0,0,255::\n")
    image = OpenImage(data_set := opened("set"))
    image.rename(number_of(image, "cat"), "fox")
    assert "fox has the colour of another class" in data_set.save().failures[0]
    assert masks_by_name(fresh()) == {"cat": 100, "dog": 210}


def test_a_new_class_stays_although_the_palette_shows_it_black():
    cvat_masks(objects=False)
    padded = Image.fromarray(np.uint8(CAT))
    padded.putpalette([0, 0, 0, *RED, *[0] * 762])
    padded.save("set/SegmentationClass/a.png")
    OpenImage(data_set := opened("set")).add(NEW, "ant")
    data_set.save()
    assert masks_by_name(fresh()) == {"cat": 100, "ant": 100}


@pytest.mark.parametrize("objects", [True, False], ids=["with objects", "classes alone"])
def test_pixels_of_a_colour_that_two_classes_share_get_both_names_and_a_note(objects):
    cvat_masks(objects=objects)
    with Path("set/labelmap.txt").open("a") as listed:
        listed.write(f"bee:{','.join(map(str, RED))}::\n")
    image = OpenImage(data_set := opened("set"))
    assert masks_by_name(image) == {"cat or bee": 100, "dog": 210}
    assert "cat and bee have one colour" in data_set.notes[0]
    image.paint(NEW, number_of(image, "cat or bee"))
    assert not data_set.save().failures
    assert (stored("set/SegmentationClass/a.png") == coloured((CAT | NEW, RED), (DOG, GREY))).all()


def test_a_class_of_the_background_s_colour_is_not_saved_as_background():
    cvat_masks()
    with Path("set/labelmap.txt").open("a") as listed:
        listed.write("bee:0,0,0::\n")
    image = OpenImage(data_set := opened("set"))
    assert "background and bee have one colour" in data_set.notes[0]
    image.rename(number_of(image, "cat"), "bee")
    assert "bee has the colour of another class" in data_set.save().failures[0]
    assert masks_by_name(fresh()) == {"cat": 100, "dog": 210}


def class_maps(rows, **maps):
    Path("set/SegmentationClass").mkdir(parents=True)
    Path("set/labelmap.txt").write_text("".join(f"{row}::\n" for row in ("background:0,0,0", *rows)))
    for name, values in maps.items():
        picture(f"set/JPEGImages/{name}.jpg")
        Image.fromarray(np.uint8(values)).save(f"set/SegmentationClass/{name}.png")


def test_classes_that_are_stored_as_numbers_may_share_a_colour():
    class_maps(["cat:9,0,0", "dog:9,0,0"], a=CAT + 2 * DOG)
    assert (masks_by_name(fresh()), [*opened("set").notes]) == ({"cat": 100, "dog": 210}, [])


def test_a_class_with_two_rows_is_refused_since_it_would_shift_the_later_ones():
    class_maps(["cat:9,0,0", "cat:0,9,0", "dog:0,0,9"], a=CAT + 3 * DOG)
    with pytest.raises(InputError, match="line 3 gives cat a second colour"):
        fresh()


def test_class_numbers_that_are_stored_as_grey_rgb_have_their_names_and_stay_grey():
    class_maps(["cat:9,0,0", "dog:0,9,0"], a=np.dstack([0 * CAT] * 3), b=np.dstack([CAT + 2 * DOG] * 3))
    data_set = opened("set")
    assert masks_by_name(OpenImage(data_set, 1)) == {"cat": 100, "dog": 210}
    OpenImage(data_set, 0).add(NEW, "dog"), OpenImage(data_set, 1).add(NEW, "ant")
    assert not data_set.save().failures
    assert (stored("set/SegmentationClass/a.png") == np.dstack([2 * NEW] * 3)).all()
    assert (stored("set/SegmentationClass/b.png") == np.dstack([CAT + 2 * DOG + 3 * NEW] * 3)).all()


@pytest.mark.parametrize(("cat", "dog", "channels"), [(2, 1, 3), (128, 255, 3), (128, 255, 1)])
def test_greys_that_the_label_map_lists_are_colours(cat, dog, channels):
    greys = np.dstack([cat * CAT + dog * DOG] * channels).squeeze()
    class_maps([f"cat:{cat},{cat},{cat}", f"dog:{dog},{dog},{dog}"], a=greys)
    assert masks_by_name(fresh()) == {"cat": 100, "dog": 210}


@pytest.mark.parametrize(("suffix", "dtype"), [("tif", "i4"), ("tif", "u4"), ("npy", "i4"), ("npy", "i8")])
def test_a_class_that_fills_one_image_shifts_no_others_in_wide_integers(suffix, dtype):
    Path("set/masks").mkdir(parents=True)
    for name, values in {"a": CAT + 2 * DOG, "b": 1 + DOG}.items():
        picture(f"set/images/{name}.png")
        (np.save if suffix == "npy" else tifffile.imwrite)(f"set/masks/{name}.{suffix}", values.astype(dtype))
    Path("set/classes.txt").write_text("background\nwater\nship\n")
    assert [masks_by_name(fresh(index=k)) for k in (0, 1)] == [
        {"water": 100, "ship": 210},
        {"water": 2190, "ship": 210},
    ]


def test_arrays_that_count_from_one_stay_so_beside_a_new_file():
    picture("set/images/a.png"), picture("set/images/b.png"), Path("set/masks").mkdir()
    np.save("set/masks/b.npy", np.int32(1 + CAT + 2 * DOG))
    Path("set/classes.txt").write_text("background\ncat\ndog\n")
    OpenImage(data_set := opened("set")).add(NEW, "dog")
    data_set.save()
    assert [masks_by_name(fresh(index=k)) for k in (0, 1)] == [{"dog": 100}, {"cat": 100, "dog": 210}]
