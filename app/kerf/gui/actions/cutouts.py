"""Puts the Cut-out view's preview, controls and hair brush into the window."""

from kerf.gui.actions.parts import Parts
from kerf.gui.cutout.controls import CutoutControls
from kerf.gui.cutout.hair import HairTool
from kerf.gui.cutout.items import CutoutItem
from kerf.gui.cutout.preview import Preview
from kerf.gui.preferences import Tool, View
from kerf.pipeline import is_picture


def install(parts: Parts) -> None:
    workspace, canvas, preferences = parts.workspace, parts.canvas, parts.workspace.preferences
    preview = Preview(canvas, workspace)
    CutoutItem(canvas, workspace, preview)
    canvas.tools[Tool.HAIR] = HairTool(canvas, workspace, preview)

    def take_brush() -> None:
        preferences.view.set(View.CUTOUT)
        preferences.soft_edges.set(True)
        preferences.tool.set(Tool.HAIR)

    def leave_brush_if_unseen() -> None:
        if preferences.tool.value == Tool.HAIR and not (preview.is_wanted and preferences.soft_edges.value):
            preferences.tool.set(Tool.OBJECT)

    def show_unmarked_image() -> None:
        """The cut-out and the mask of an image without marks are blank, so there is nothing to aim at."""
        if preferences.view.value in (View.CUTOUT, View.MASK) and not workspace.current.has_prompts:
            preferences.view.set(View.OVERLAY)

    brush = parts.commands.add(
        parts.menus["tools"],
        "hair_brush",
        "Hair Brush",
        take_brush,
        "Shift+H",
        when=lambda one: is_picture(one.image),
    )
    workspace.document_changed.connect(show_unmarked_image)
    preview.changed.connect(leave_brush_if_unseen)
    preferences.soft_edges.watch(lambda _: leave_brush_if_unseen())
    parts.add_controls(CutoutControls(workspace, preview, brush))
