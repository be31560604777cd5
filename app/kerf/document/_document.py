"""An open image, the prompts drawn on it, its mask, and their history."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region
from kerf.document._brush import BACKGROUND, UNMARKED, Footprint
from kerf.document._history import History, Plane
from kerf.document._imported import from_the_bottom, stack
from kerf.document._large_image import refuse_large
from kerf.document._prior import Prior
from kerf.document._source import AS_STORED, Origin, ReadOptions, Source, is_project, read_file
from kerf.document._state import Box, Labels, Metadata, ObjectEntry, PixelSize, Snapshot, label_dtype
from kerf.pipeline import Edge, numbers_in

# Undo keeps the models of recent steps up to this much. An older step still has its exact mask, and the
# next edit fits its model again.
MODEL_BYTES = 64 * 2**20

_STROKE_NAMES = {BACKGROUND: "Background Stroke", UNMARKED: "Erasure"}
_SETTING_NAMES = {
    "smoothness": "Smoothness",
    "color_weight": "Colour Weight",
    "method": "Method",
    "connectivity": "Neighbours",
}


class Document:
    """Records edits and masks. It does not solve: `kerf.session` does.

    Attributes:
        revision: Rises with every change, a new mask included.
        saved: The state that its file holds. For an image, that is a blank one.
    """

    def __init__(self, source: Source, origin: Origin, snapshot: Snapshot | None = None) -> None:
        start = snapshot or Snapshot.blank(source.image.shape)
        self.source, self.origin, self.metadata = source, origin, start.metadata
        self.revision = self._saved_revision = 0
        self._strokes, self._labels = Plane(start.strokes), Plane(start.labels)
        self.history: History[Metadata] = History(self._strokes, self._labels)
        self._open_step: str | None = None
        self._owners: Labels | None = None  # when the open step began
        # Zeros that are never written take no memory, unlike a copy of them.
        self.saved = self.snapshot() if snapshot else Snapshot.blank(source.image.shape)

    @classmethod
    def of_image(cls, path: Path, options: ReadOptions = AS_STORED) -> "Document":
        refuse_large(path, options)
        source = Source.read(path, read_file(path), options)
        return cls(source, Origin.of(path, source.content))

    @property
    def image(self) -> gpucore.io.Image:
        """The source's image, with the pixel size and the channels that the user has given it, if any."""
        image, size, channels = self.source.image, self.metadata.pixel_size, self.metadata.channels
        image = replace(image, cut_channels=channels) if channels else image
        return replace(image, spacing=size.spacing, unit=size.unit) if size else image

    @property
    def strokes(self) -> NDArray[np.int16]:
        """Of the image's shape: 0 unmarked, -1 background, k object k. Edits change this very array."""
        return self._strokes.values

    @property
    def labels(self) -> Labels:
        """New masks change this very array, except the first that needs more bits than it has."""
        return self._labels.values

    @property
    def bounds(self) -> Region:
        return Region.of_shape(self.labels.shape)

    @property
    def has_prompts(self) -> bool:
        metadata = self.metadata
        has_object = any(entry.box or entry.exact for entry in metadata.objects)
        return has_object or metadata.prior is not None or bool(self.stroked_slices(0).any())

    @property
    def marked_objects(self) -> set[int]:
        """The numbers of the objects that have a box, a stroke, a part of the prior or an exact mask."""
        metadata = self.metadata
        boxed = (entry.number for entry in metadata.objects if entry.box or entry.exact)
        return {*boxed, *(metadata.prior.numbers if metadata.prior else ()), *numbers_in(self.strokes)}

    @property
    def project_path(self) -> Path | None:
        return self.origin.path if is_project(self.origin.path) else None

    @property
    def touched(self) -> bool:
        """Whether it has changed since it was opened or saved, even if only to change back."""
        return self.revision != self._saved_revision

    @property
    def modified(self) -> bool:
        """Whether it differs from its file. The position in the history cannot tell, as masks arrive late."""
        return self.touched and not self.holds(self.saved)

    @property
    def nbytes(self) -> int:
        planes = 3 * (self.strokes.nbytes + self.labels.nbytes)  # as they are, as recorded, and as saved
        prior = self.metadata.prior.nbytes if self.metadata.prior else 0
        source = len(self.source.content) + self.source.image.pixels.nbytes
        models = min(len(self.history) * self._model_bytes(), MODEL_BYTES)
        imported = sum(one.area.cells for one in self.metadata.imported if one.area)
        return source + planes + prior + imported + models + self.history.nbytes

    def stroked_slices(self, axis: int) -> NDArray[np.bool_]:
        """For each index along an axis of the array, whether there is a stroke."""
        return self._strokes.occupied(axis)

    def size_of(self, number: int) -> int:
        """How many pixels that object has."""
        return self._labels.count(number)

    def is_marked(self, number: int) -> bool:
        """Whether it is among `marked_objects`. It is quick enough for every move of the mouse."""
        metadata, entry = self.metadata, self.metadata.by_number[number]
        if entry.box or entry.exact or (metadata.prior and number in metadata.prior.numbers):
            return True
        return number in self._strokes.distinct()

    def mark_saved(self, origin: Origin, snapshot: Snapshot, revision: int) -> None:
        """`snapshot`, which was taken at `revision`, has been written to `origin`."""
        self.origin, self.saved, self._saved_revision = origin, snapshot, revision

    def snapshot(self) -> Snapshot:
        return Snapshot(self.metadata, self.strokes.copy(), self.labels.copy())

    def holds(self, snapshot: Snapshot) -> bool:
        return snapshot == Snapshot(self.metadata, self.strokes, self.labels)

    def paint(
        self, footprint: Footprint, mark: int, step_name: str | None = None, spared: Collection[int] = ()
    ) -> bool:
        """Add to the open stroke, or begin one. Returns whether any pixel changed.

        The eraser spares the strokes of hidden objects, and an object that is painted is shown again.
        Nothing is painted on the objects `spared`, on a locked one, or for a locked one.
        """
        present = footprint.area.of(self.strokes)
        changed = footprint.covered & (present != mark)
        if mark == UNMARKED:
            changed &= ~np.isin(present, self.metadata.hidden)
        if (locked := self.metadata.locked) or spared:
            changed &= ~np.isin(footprint.area.of(self.labels), [*locked, *spared]) & (mark not in locked)
        owners = None
        if mark == BACKGROUND and (spared or self.metadata.imported):
            owners = footprint.area.of(self._owners_at_start())
            changed &= ~np.isin(owners, [*locked, *spared])
        if not changed.any():
            return False
        self._edit(step_name or _STROKE_NAMES.get(mark, "Object Stroke"))
        if owners is not None:
            met = np.union1d(owners[changed], footprint.area.of(self.labels)[changed]).tolist()
            entries = filter(None, map(self.metadata.by_number.get, met))
            if trimmed := [replace(one, edited=True) for one in entries if one.source and not one.edited]:
                self.metadata = self.metadata.with_entries(trimmed)
        self._strokes.write(footprint.area, np.where(changed, np.int16(mark), present))
        if mark > 0:
            entry = self.metadata.by_number[mark]
            if not entry.visible or entry.is_only_box:
                shown = replace(entry, visible=True, exact=entry.exact and not entry.box)
                self.metadata = self.metadata.with_entries([shown])
        return True

    def set_pixels(
        self,
        step_name: str,
        area: Region,
        labels: NDArray[np.integer[Any]],
        numbers: Collection[int],
        *,
        drawn: bool = False,
        metadata: Metadata | None = None,
    ) -> bool:
        """Edit a solved mask by hand. Returns whether any pixel changed; if none did, nothing else does.

        The objects `numbers` become exact, and lose their boxes and their parts of the prior. Strokes that
        the edit contradicts go. `drawn` is as for `AppearanceModel.edited`, and `metadata` has any new list.
        """
        metadata, old, strokes = metadata or self.metadata, area.of(self.labels), area.of(self.strokes)
        changed = (labels != old) & ~np.isin(old, metadata.locked) & ~np.isin(labels, metadata.locked)
        if not changed.any():
            return False
        before, prior = self.labels.copy(), metadata.prior
        self._begin(step_name)
        self._labels.write(
            area, np.where(changed, labels, old).astype(label_dtype(metadata.objects[-1].number))
        )
        self._strokes.write(area, strokes * ~(changed & (strokes.clip(0) != labels)))
        self.history.record()
        for number in numbers:
            prior = prior and prior.without(number)
        model = gpucore.AppearanceModel.edited(
            metadata.model, before, self.labels, strokes=self.strokes, numbers=numbers, drawn=drawn
        )
        present = numbers_in(self.labels)  # An object that is left empty can be begun again.
        entries = (
            replace(metadata.by_number[k].as_exact(), exact=k in present, edited=True, visible=True)
            for k in numbers
        )
        self._set_metadata(replace(metadata.with_entries(entries), prior=prior, model=model))
        return True

    def uncovered(self, freed: NDArray[np.bool_], number: int) -> Labels:
        """The labels once an object has left the pixels `freed`. An imported one beneath it shows again."""
        metadata, labels = self.metadata, self.labels * ~freed
        layers, own = from_the_bottom(metadata.imported), metadata.by_number[number].source
        free = {entry.source for entry in metadata.objects if entry.exact and not entry.locked}
        below = takewhile(lambda one: one.source != own, layers)
        stack([one for one in below if one.source in free], labels, freed)
        return labels

    def set_box(self, box: Box | None, number: int = 1) -> None:
        """The object is solved afresh, even if it was exact. A locked one keeps its box."""
        entry = self.metadata.by_number[number]
        if entry.locked:
            return
        entry = replace(entry, box=box and tuple(map(int, box)), visible=True, exact=False)
        self._step("Box", replace(self.metadata.with_entries([entry]), solved=False))

    def set_level(self, level: int | None, number: int, step_name: str = "Whole or Part") -> None:
        """Under the name of the open step, it joins that step."""
        self._edit(step_name)
        if (entry := self.metadata.by_number[number]).level != level:  # A new list repaints the whole canvas.
            self.metadata = self.metadata.with_entries([replace(entry, level=level)])

    def solve_again(self) -> None:
        """From all the marks at once, whatever their order was."""
        self._step("Solve Again", replace(self.metadata, solved=False, needs_refit=True))

    def set_prior(self, prior: Prior | None) -> None:
        """The prior's objects join the list. The last prior's leave it, unless the user has edited them.

        A prior for one object replaces its exact mask. In a label image, such an object's number is taken
        for chance, and the prior's object gets another.
        """
        metadata, earlier = self.metadata, self.metadata.prior
        if prior and (exact := [metadata.by_number[k] for k in sorted({*metadata.exact} & {*prior.numbers})]):
            if len({*prior.numbers} - {*(earlier.numbers if earlier else ())}) == 1 and not exact[0].locked:
                metadata = metadata.with_entries([replace(exact[0], exact=False)])
            else:
                free = metadata.with_numbers(prior.numbers).free_numbers(len(exact))
                prior = prior.renumbered({entry.number: k for entry, k in zip(exact, free, strict=True)})
        numbers = prior.numbers if prior else []
        metadata = replace(metadata.with_numbers(numbers), prior=prior, solved=False, needs_refit=True)
        unclaimed = set(earlier.numbers if earlier else ()) - {*numbers, *numbers_in(self.strokes)}
        gone = [number for number in unclaimed if metadata.by_number[number] == ObjectEntry.numbered(number)]
        self._drop_objects(gone, metadata, "Import" if prior else "Remove Prior")

    def set_pixel_size(self, size: PixelSize | None) -> None:
        lags = self.has_prompts
        self._step("Pixel Size", replace(self.metadata, pixel_size=size, solved=not lags, needs_refit=lags))

    def set_edge(self, edge: Edge, step_name: str) -> None:
        """That of the cut-out, which leaves the cut as it is."""
        self._step(step_name, replace(self.metadata, edge=edge))

    def set_channels(self, channels: Iterable[str | int] | None) -> None:
        """As `Image.with_channels`. The colours that were learned are of other channels, and are dropped."""
        lags, chosen = self.has_prompts, self.source.image.with_channels(channels).cut_channels
        if chosen != self.metadata.channels:
            changed = replace(_without_fit(self.metadata), channels=chosen, solved=not lags, needs_refit=lags)
            self._step("Channels", changed)

    def configure(self, settings: gpucore.SegmentSettings) -> None:
        """Changes to one setting, one after another, are a single step until `end_step`."""
        before = asdict(self.metadata.settings)
        changed = (name for name, value in asdict(settings).items() if value != before[name])
        self._edit(_SETTING_NAMES.get(next(changed, ""), "Setting"))
        self.metadata = replace(self.metadata, settings=settings, needs_refit=True)

    def add_object(
        self, name: str, describe: Callable[[ObjectEntry], ObjectEntry] = lambda entry: entry
    ) -> int:
        """Returns its number. `describe` may give it another name or colour."""
        [number] = self.metadata.free_numbers(1)
        self.describe_objects([describe(ObjectEntry.numbered(number, name))], "New Object")
        return number

    def describe_objects(self, entries: Iterable[ObjectEntry], step_name: str) -> None:
        """For names, colours and visibility, which leave the cut as it is."""
        self._step(step_name, self.metadata.with_entries(entries))

    def delete_object(self, number: int) -> None:
        """With its box, its strokes and its part of the prior. A locked object stays."""
        metadata, entry = self.metadata, self.metadata.by_number[number]
        if entry.locked:
            return
        prior = metadata.prior and metadata.prior.without(number)
        was_prompted = entry.box or entry.exact or prior is not metadata.prior or number in self.strokes
        metadata = replace(metadata, prior=prior, solved=metadata.solved and not was_prompted)
        self._drop_objects([number], metadata, "Delete Object")

    def restore(self, snapshot: Snapshot, step_name: str) -> None:
        """Take over a whole state, as one step that can be undone."""
        self._step(step_name, snapshot.metadata)
        self._strokes.write(self.bounds, snapshot.strokes)
        self._labels.write(self.bounds, snapshot.labels)
        self.history.record()

    def clear(self) -> None:
        """Only the masks of locked objects stay."""
        old = self.metadata
        locked = tuple(
            entry if entry.exact else replace(entry.as_exact(), edited=True)
            for entry in old.objects
            if entry.locked
        )
        metadata = Metadata(pixel_size=old.pixel_size, settings=old.settings, channels=old.channels)
        metadata = replace(metadata, objects=locked or metadata.objects, imported=old.imported)
        labels = self.labels * np.isin(self.labels, old.locked)
        self.restore(Snapshot(metadata, np.zeros_like(self.strokes), labels), "Clear All")

    def end_step(self) -> None:
        """The next edit begins an undo step of its own."""
        self._open_step = self._owners = None

    def accept(
        self,
        patch: gpucore.LabelPatch | None,
        model: gpucore.AppearanceModel | None,
        solved: bool,
        made_by: gpucore.LoadedModel | None = None,
    ) -> Region | None:
        """Take a solver's answer, and return where the mask changed."""
        self.revision += 1
        needs_refit = self.metadata.needs_refit and not solved
        self.metadata = replace(
            self.metadata, model=model, solved=solved, needs_refit=needs_refit, made_by=made_by
        )
        if patch is None:
            return None
        area = Region.of_shape(patch.labels.shape, patch.x0, patch.y0, patch.z0)
        self._labels.write(area, patch.labels)
        return area

    def undo(self) -> None:
        self._set_metadata(self.history.undo(self.metadata))

    def redo(self) -> None:
        self._set_metadata(self.history.redo(self.metadata))

    def abandon_step(self) -> None:
        self._set_metadata(self.history.abandon(self.metadata))

    def _owners_at_start(self) -> Labels:
        """Whose pixels a stroke is on. Previews cannot tell: they do not show what a removal uncovers."""
        if self._owners is None:
            metadata, self._owners = self.metadata, self.labels.copy()
            if not metadata.solved:
                exact = {entry.source for entry in metadata.objects if entry.exact}
                layers = [one for one in from_the_bottom(metadata.imported) if one.source in exact]
                stack(layers, self._owners, self.labels == 0)
        return self._owners

    def _drop_objects(self, numbers: list[int], metadata: Metadata, step_name: str) -> None:
        """A list that is left empty gets a new first object."""
        kept = tuple(metadata.by_number[number] for number in sorted(metadata.by_number.keys() - numbers))
        strokes = self.strokes * ~np.isin(self.strokes, numbers)
        freed = np.isin(self.labels, numbers)
        labels = self.uncovered(freed, numbers[0]) if numbers else self.labels.copy()
        metadata = replace(metadata, objects=kept or Metadata().objects)
        self.restore(Snapshot(metadata, strokes, labels), step_name)

    def _set_metadata(self, metadata: Metadata) -> None:
        self.end_step()
        self.metadata = metadata
        self.revision += 1

    def _begin(self, step_name: str) -> None:
        self.history.begin(step_name, self.metadata)
        kept = max(MODEL_BYTES // self._model_bytes(), 1)
        self.history.map_older(kept, _without_fit)

    def _model_bytes(self) -> int:
        model = self.metadata.model
        return max(model.nbytes, 1) if model else 1

    def _step(self, step_name: str, metadata: Metadata) -> None:
        self._begin(step_name)
        self._set_metadata(metadata)

    def _edit(self, step_name: str) -> None:
        if step_name != self._open_step:
            self._begin(step_name)
            self._open_step = step_name
        self.metadata = replace(self.metadata, solved=False)
        self.revision += 1


def _without_fit(metadata: Metadata) -> Metadata:
    left = metadata.model and metadata.model.only_drawn()
    return metadata if left is metadata.model else replace(metadata, model=left)
