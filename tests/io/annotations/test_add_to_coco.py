import json

import pytest

from gpucore import InputError
from gpucore.io import coco_objects, read_class_names, write_coco

EARLIER = {
    "info": {"year": 2020},
    "images": [{"id": 1, "file_name": "a.jpg", "license": 3}, {"id": 2, "file_name": "b.jpg"}],
    "annotations": [{"id": 2, "image_id": 1, "category_id": 1}, {"id": 1, "image_id": 2, "category_id": 1}],
    "categories": [{"id": 1, "name": "dog", "supercategory": "pet"}],
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "all.json").write_text(json.dumps(EARLIER))
    return tmp_path / "all.json"


def add_cat_and_dog(path, name, **options):
    image = {"id": 1, "file_name": name}, coco_objects([[1, 2]], [1, 2])
    write_coco(path, [image], {1: "cat", 2: "dog"}, add_to=path, **options)
    content = json.loads(path.read_text())
    assert len({one["id"] for one in content["annotations"]}) == len(content["annotations"])
    return content, [(one["image_id"], one["category_id"]) for one in content["annotations"]]


def test_earlier_images_and_classes_keep_their_ids(path):
    content, objects = add_cat_and_dog(path, "c.jpg")
    assert content["images"] == [*EARLIER["images"], {"id": 3, "file_name": "c.jpg"}]
    assert content["categories"] == [*EARLIER["categories"], {"id": 2, "name": "cat"}]
    assert (content["info"], content["annotations"][:2]) == (EARLIER["info"], EARLIER["annotations"])
    assert objects[2:] == [(3, 2), (3, 1)]
    assert read_class_names(path) == {1: "dog", 2: "cat"}


def test_an_image_of_the_same_name_is_replaced_and_a_dropped_one_goes(path):
    content, objects = add_cat_and_dog(path, "b.jpg", drop=["a.jpg"])
    assert (content["images"], objects) == ([{"id": 2, "file_name": "b.jpg"}], [(2, 2), (2, 1)])


def test_adding_the_same_again_gives_the_same_bytes(tmp_path):
    add_cat_and_dog(tmp_path / "new.json", "a.jpg")
    first = (tmp_path / "new.json").read_bytes()
    add_cat_and_dog(tmp_path / "new.json", "a.jpg")
    assert (tmp_path / "new.json").read_bytes() == first


@pytest.mark.parametrize("text", ['{"shapes": []}', "[]", '{"images": ['])
def test_a_file_that_is_not_coco_is_left_alone(path, text):
    path.write_text(text)
    with pytest.raises(InputError, match=r"all\.json"):
        add_cat_and_dog(path, "a.jpg")
    assert path.read_text() == text


def test_earlier_licences_stay_whatever_their_ids(path):
    path.write_text(json.dumps(EARLIER | {"licenses": [{"id": "3", "name": "ours"}]}))
    content, _ = add_cat_and_dog(path, "c.jpg", other_keys={"licenses": [{"id": 3, "name": "theirs"}]})
    assert content["licenses"] == [{"id": "3", "name": "ours"}, {"id": 4, "name": "theirs"}]
