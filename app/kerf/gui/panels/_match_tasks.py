"""What the Match panel can solve. Each task runs off the GUI thread, and returns what to show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.columns import Columns
from kerf.gui.panel import Job
from kerf.gui.panels._graph_fields import notes_text
from kerf.gui.panels._match_picture import OURS_COLOR, PAIRED_COLOR, THEIRS_COLOR, MatchPicture
from kerf.solver_reports.comparison import compare, split_mask, two_frame_table
from kerf.solver_reports.matchings import doubt_about_sides, match_sides

Labels = NDArray[Any]

_UNSPLIT_HINT = "Each part counts as an object. To take a mask as one, untick “Split masks into parts”."


@dataclass(frozen=True)
class Answer:
    """A graph's has no `picture`. `linked` holds two frames, with one number for each track."""

    headline: str
    summary: str
    table: Columns
    picture: MatchPicture | None = None
    legend: str = ""
    linked: Labels | None = None
    notes: str = ""


def score(ours: Labels, truth: Labels, min_iou: float, job: Job, image: gpucore.io.Image) -> Answer:
    comparison = compare(ours, truth, min_iou, None, image.grid_spacing, **job.options)
    objects, boundaries, table = comparison.objects, comparison.boundaries, comparison.table()
    masks, unit = comparison.masks, (image.unit or "") if image.grid_spacing else "px"
    summary = (
        f"Precision {objects.precision:.3f}, recall {objects.recall:.3f}\n"
        f"Panoptic quality {objects.panoptic_quality:.3f}, mean IoU {objects.mean_iou:.3f}\n"
        f"Boundary F-measure {boundaries.f_measure:.3f}, within {boundaries.tolerance:.1f} px\n"
        f"Dice {masks.dice:.3f}, of all objects as one"
    )
    if np.isfinite(masks.hausdorff):
        summary += (
            f"\nHausdorff {masks.hausdorff:.2f} {unit}, 95%: {masks.hausdorff_95:.2f} {unit}\n"
            f"Mean surface distance {masks.mean_surface_distance:.2f} {unit}"
        )
    legend = _legend(table, ("matched", "missed", "extra"))
    return Answer(f"F1: {objects.f1:.3f}", summary, table, MatchPicture(ours, truth, table), legend)


def link(first: Labels, second: Labels, min_iou: float, job: Job) -> Answer:
    links = gpucore.link_objects([first, second], min_iou, **job.options)
    table, counts = two_frame_table(links), np.bincount(links.frame, minlength=2)
    summary = f"Objects: {counts[0]:,} in this frame, and {counts[1]:,} in the next."
    picture, legend = MatchPicture(first, second, table), _legend(table, ("linked", "born", "ended"))
    return Answer(f"Tracks: {links.track_count:,}", summary, table, picture, legend, links.labels)


def match_graph(graph: gpucore.io.GraphFile, cheapest: bool, job: Job) -> Answer:
    pairing = match_sides(graph, cheapest, **job.options)
    sides = f"{pairing.left_count:,} left and {pairing.right_count:,} right"
    summary = f"Vertices: {sides}. Edges: {len(graph.tails):,}."
    if pairing.cost is not None:
        summary += f" Total cost: {pairing.cost:,.15g}."
    notes = notes_text([*graph.notes, doubt_about_sides(graph)])
    return Answer(f"Pairs: {len(pairing.pairs):,}", summary, pairing.pairs, notes=notes)


def on_parts(solve: Callable[[Labels, Labels], Answer], ours: Labels, theirs: Labels, name: str) -> Answer:
    """Solve with each mask split into its connected parts. `name` is that of the file of `theirs`."""
    our_parts, their_parts = split_mask(ours), split_mask(theirs)
    notes = [
        *filter(None, [_split_note("The mask", ours, our_parts), _split_note(name, theirs, their_parts)])
    ]
    return replace(solve(our_parts, their_parts), notes=" ".join([*notes, _UNSPLIT_HINT]) if notes else "")


def _split_note(name: str, mask: Labels, parts: Labels) -> str:
    """A few stray pixels weigh on the scores as much as the object does, and are hard to see."""
    sizes = np.bincount(parts[parts != 0]) if parts is not mask else np.zeros(1)
    if len(sizes) <= 2:
        return ""
    cells = "voxels" if mask.ndim == 3 else "pixels"
    return f"{name} has {len(sizes) - 1:,} parts, of {sizes[1:].min():,} to {sizes.max():,} {cells}."


def _legend(table: Columns, statuses: tuple[str, str, str]) -> str:
    return " &nbsp;".join(
        f'<span style="color: rgb{color}">\N{BLACK SQUARE}</span>&nbsp;'
        f"{np.count_nonzero(table.columns['status'] == status):,}&nbsp;{status}"
        for status, color in zip(statuses, (PAIRED_COLOR, THEIRS_COLOR, OURS_COLOR), strict=True)
    )
