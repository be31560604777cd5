"""Opens, edits and keeps a data set's images as the window does, but with no solver."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import gpucore
from kerf.document import Document, ObjectEntry
from kerf.document.dataset import open_data_set

WIDTH, HEIGHT = 60, 40


def picture(path, seed=0):
    gpucore.io.write_image(path, np.random.default_rng(seed).integers(0, 255, (HEIGHT, WIDTH, 3), np.uint8))
    return Path(path)


def block(x0, y0, x1, y1):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[y0:y1, x0:x1] = True
    return mask


def write_json(path, content, **style):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content, **style))


def read_json(path):
    return json.loads(Path(path).read_bytes())


def opened(path, home="home"):
    return open_data_set(Path(path), Path(home).absolute())


class OpenImage:
    """Each edit is put at once."""

    def __init__(self, data_set, index=0):
        self.data_set, self.index = data_set, index
        self.source = Document.of_image(data_set.images[index]).source
        self.loaded = data_set.load(index, self.source)
        self.snapshot = self.loaded.snapshot

    @property
    def names(self):
        return [entry.name for entry in self.snapshot.metadata.objects]

    def mask(self, number):
        return self.snapshot.labels == number

    def put(self, snapshot):
        self.snapshot = snapshot
        self.data_set.put(self.index, self.source, snapshot)
        return self

    def paint(self, mask, number):
        metadata, labels = self.snapshot.metadata, self.snapshot.labels
        edited = {number} if number else {*labels[mask].tolist()}
        metadata = metadata.with_entries(
            replace(one, edited=True) for one in metadata.objects if one.number in edited
        )
        return self.put(
            replace(self.snapshot, metadata=metadata, labels=np.where(mask, np.uint8(number), labels))
        )

    def rename(self, number, name):
        metadata = self.snapshot.metadata
        entry = replace(metadata.by_number.get(number) or ObjectEntry.numbered(number), name=name)
        self.snapshot = replace(self.snapshot, metadata=metadata.with_entries([entry]))
        return self.put(self.snapshot)

    def add(self, mask, name):
        metadata = self.snapshot.metadata
        number = metadata.objects[-1].number + 1 if metadata.imported or self.snapshot.labels.any() else 1
        return self.rename(number, name).paint(mask, number)

    def delete(self, number):
        document = Document(self.source, None, self.snapshot)
        document.delete_object(number)
        return self.put(replace(document.snapshot(), metadata=replace(document.metadata, solved=True)))

    def undo_all(self):
        return self.put(self.loaded.snapshot)
