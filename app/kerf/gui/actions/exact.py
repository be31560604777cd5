"""The exact tools, and the commands that edit the selected object's mask."""

from functools import partial

from kerf.document import Document
from kerf.gui.actions.parts import Parts
from kerf.gui.canvas.exact_tools import LassoTool, PixelTool, PolygonTool
from kerf.gui.preferences import Tool
from kerf.session import ExactEditor


def install(parts: Parts) -> None:
    workspace, canvas, objects, menu = (
        parts.workspace,
        parts.canvas,
        parts.workspace.objects,
        parts.menus["objects"],
    )
    editor = ExactEditor(workspace, workspace.slicer, objects)
    for tool, kind in ((Tool.POLYGON, PolygonTool), (Tool.LASSO, LassoTool), (Tool.PIXELS, PixelTool)):
        canvas.tools[tool] = kind(canvas, workspace, editor)

    def is_marked(document: Document) -> bool:
        return document.is_marked(objects.number)

    def merge_at(cell: tuple[int, ...]) -> None:
        editor.merge(int(workspace.current.labels[cell]))

    def merge() -> None:
        """The object under the cursor, or else the one that is clicked next."""
        document, cell = workspace.current, canvas.hovered_cell
        if cell is not None and document.labels[cell] not in (0, objects.number, *document.metadata.hidden):
            merge_at(cell)
        elif not workspace.refuses(objects.number):
            canvas.pick(merge_at, f"Click on the object to merge into object {objects.number}.")

    add = partial(parts.commands.add, menu, when=is_marked)
    menu.addSeparator()
    add("lock_object", "&Lock or Unlock", lambda: objects.toggle_lock(objects.selected), "Shift+L", when=bool)
    add("merge", "&Merge Another into This", merge, "M", when=lambda d: len(d.metadata.objects) > 1)
    add("split", "&Split", editor.split, "Shift+M")
    add("fill_holes", "&Fill Holes", editor.fill_holes, "Shift+F")
    add("remove_specks", "Remove Spec&ks", editor.remove_specks, "Shift+R")
    add("snap", "Snap to &Edges", editor.snap, "Shift+E")
