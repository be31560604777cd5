"""Small data sets of the scene, as other tools write them."""

import json

from tests.document.scene import Scene

SQUARE = [159, 49, 182, 49, 182, 72, 159, 72]  # exactly the scene's square
DIAMOND = [85.5, 45.25, 115.5, 75.25, 85.5, 105.25, 55.5, 75.25]  # inside its disc
CATEGORIES = [{"id": 3, "name": "ball", "supercategory": "toy"}, {"id": 17, "name": "tile"}]


def photos(folder, count=3):
    return [Scene(folder / f"{number}.png", seed=number) for number in range(1, count + 1)]


def coco_file(folder):
    """Three images. The first has a ball, a tile and a crowd, the second a tile, and the third nothing."""
    scenes = photos(folder / "images")
    images = [
        {"id": 10 * number, "file_name": scene.path.name, "width": 240, "height": 150, "licence": 4}
        for number, scene in enumerate(scenes, 1)
    ]
    crowd = {"size": [150, 240], "counts": [140, 10, 140, 10, 140, 10, 36000 - 450]}
    annotations = [
        _annotation(101, 10, 3, [DIAMOND], [55.5, 45.25, 60, 60]),
        _annotation(102, 10, 17, [SQUARE], [159, 49, 23, 23]) | {"checked_by": "night shift"},
        _annotation(103, 10, 3, crowd, [0, 140, 3, 10]) | {"iscrowd": 1},
        _annotation(201, 20, 17, [SQUARE], [159, 49, 23, 23]),
    ]
    path = folder / "instances.json"
    content = {"info": {"year": 2017}, "images": images, "annotations": annotations, "categories": CATEGORIES}
    path.write_text(json.dumps(content))
    return path


def annotations_in(path):
    return {one["id"]: one for one in json.loads(path.read_text())["annotations"]}


def _annotation(number, image, category, outline, box):
    fields = {"id": number, "image_id": image, "category_id": category, "segmentation": outline}
    return fields | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
