"""Every command of the window, with its keys, in its menu."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu

from kerf.document import Document
from kerf.gui.actions.help import show_about, show_controls
from kerf.gui.actions.image_dialogs import ask_for_pixel_size
from kerf.gui.actions.priors import import_prior, remove_prior
from kerf.gui.canvas.canvas import ZOOM_STEP
from kerf.gui.exports.clipboard import copy_cutout
from kerf.gui.exports.folder import export_folder
from kerf.gui.exports.single import export_result
from kerf.gui.panels._object_list import choose_color
from kerf.gui.preferences import Tool, View
from kerf.gui.shell.slice_bar import end_box_here
from kerf.pipeline import EXPORTS, Kind
from kerf.samples import SAMPLES

if TYPE_CHECKING:
    from kerf.gui.shell.window import MainWindow

_TOOLS = {
    Tool.BOX: ("&Box", "B", "Drag a box around the selected object. Drag its edges to adjust it."),
    Tool.OBJECT: ("&Object", "F", "The left button adds to the selected object, and the right one removes."),
    Tool.BACKGROUND: ("Back&ground", "G", "Paint what belongs to no object."),
    Tool.ERASER: ("&Eraser", "E", "Rub out strokes of any kind."),
    Tool.PAN: ("&Pan", "H", "Drag the image. Holding Space or the middle button does so with any tool."),
}
_VIEWS = {
    View.OVERLAY: ("O&verlay", "1", "Tint the objects."),
    View.OUTLINE: ("&Outline", "2", "Draw only the objects' outlines."),
    View.CUTOUT: ("&Cut-out", "3", "Show the objects on a checkerboard."),
    View.MASK: ("&Mask", "4", "Show the objects on black."),
}
_THEMES = {"system": ("Like the &System", "", ""), "light": ("&Light", "", ""), "dark": ("&Dark", "", "")}
_EXPORT_KEYS = {
    Kind.CUTOUT: "Ctrl+E",
    Kind.MASK: "Ctrl+Shift+E",
    Kind.OVERLAY: "Ctrl+Alt+E",
    Kind.TABLE: "Ctrl+T",
}


def fill_menus(window: "MainWindow") -> None:
    add_menu = window.menuBar().addMenu
    _fill_file(window, add_menu("&File"))
    _fill_edit(window, add_menu("&Edit"))
    _fill_objects(window, add_menu("&Objects"))
    _fill_tools(window, add_menu("&Tools"))
    _fill_view(window, add_menu("&View"))
    _fill_slices(window, add_menu("&Slices"))
    add = partial(window.commands.add, add_menu("&Help"), when=None)
    add("controls", "&Mouse and Keys", lambda: show_controls(window), "F1")
    add("about", "&About Kerf", lambda: show_about(window))


def _fill_file(window: "MainWindow", menu: QMenu) -> None:
    commands, files, storage = window.commands, window.files, window.storage
    add = partial(commands.add, menu)
    add("open", "&Open…", files.open_file, "Ctrl+O", when=None, icon=True)
    add("open_folder", "Open &Folder…", files.open_folder, "Ctrl+Shift+O", when=None)
    recent = menu.addMenu("Open &Recent")
    recent.setObjectName("recent")
    recent.aboutToShow.connect(lambda: _list_recent_files(window, recent))
    samples = menu.addMenu("Samp&les")
    for sample in SAMPLES:
        commands.add(
            samples, f"sample_{sample.name}", sample.title, partial(files.open_sample, sample), when=None
        )
    add("reopen", "Axes and &Time Point…", files.reopen, when=lambda _: files.can_reopen)
    menu.addSeparator()
    step = partial(add, when=lambda _: len(storage.siblings) > 1, icon=True)
    step("previous", "&Previous Image", lambda: storage.go_to(storage.position - 1), "A; PgUp")
    step("next", "&Next Image", lambda: storage.go_to(storage.position + 1), "D; PgDown")
    menu.addSeparator()
    add("save", "&Save Project", files.save, "Ctrl+S", icon=True)
    add("save_as", "Save Project &As…", files.save_as, "Ctrl+Shift+S")
    menu.addSeparator()
    take_in = partial(import_prior, window, window.workspace)
    add("import", "&Import Mask, Labels or Probabilities…", take_in, "Ctrl+I")
    exports = menu.addMenu("&Export")
    exports.setObjectName("exports")
    _fill_exports(window, exports, menu.addMenu("Export the &Whole Folder"))
    menu.addSeparator()
    add("quit", "&Quit", window.close, "Ctrl+Q", when=None)


def _fill_exports(window: "MainWindow", single: QMenu, folder: QMenu) -> None:
    commands, workspace = window.commands, window.workspace
    for kind in Kind:
        if kind == Kind.COCO:
            single.addSeparator()
            folder.addSeparator()
        text, when = f"{EXPORTS[kind].title}…", _is_flat if EXPORTS[kind].is_annotation else bool
        export = partial(export_result, window, workspace, kind)
        commands.add(single, f"export_{kind}", text, export, _EXPORT_KEYS.get(kind, ""), when=when)
        export = partial(export_folder, window, workspace, window.storage, kind)
        commands.add(folder, f"export_folder_{kind}", text, export, when=when)
    single.addSeparator()
    commands.add_switch(single, "soft_edges", "&Soft Edges in Cut-outs", window.preferences.soft_edges)


def _fill_edit(window: "MainWindow", menu: QMenu) -> None:
    workspace, add = window.workspace, partial(window.commands.add, menu)

    def has_box(_: Document) -> bool:
        return workspace.objects.selected.box is not None

    undo = add("undo", "&Undo", workspace.undo, "Ctrl+Z", when=lambda d: d.history.undo_name, icon=True)
    redo = add(
        "redo", "&Redo", workspace.redo, "Ctrl+Shift+Z; Ctrl+Y", when=lambda d: d.history.redo_name, icon=True
    )
    menu.addSeparator()
    add("copy", "&Copy Cut-out", lambda: copy_cutout(workspace), "Ctrl+C")
    add("paste", "&Paste as New Image", window.files.paste, "Ctrl+V", when=None)
    menu.addSeparator()
    add("remove_box", "Remove &Box", lambda: workspace.set_box(None), "Del; Backspace", when=has_box)
    add("remove_prior", "Remove Pr&ior", lambda: remove_prior(workspace), when=lambda d: d.metadata.prior)
    add("clear", "Clear &All", workspace.clear, "Ctrl+Del; Ctrl+Backspace")
    menu.addSeparator()
    add("pixel_size", "Pi&xel Size…", lambda: _set_pixel_size(window), when=_may_be_measured)

    def name_steps() -> None:
        assert workspace.document is not None
        undo.setText(f"&Undo {workspace.document.history.undo_name or ''}".strip())
        redo.setText(f"&Redo {workspace.document.history.redo_name or ''}".strip())

    workspace.metadata_changed.connect(name_steps)


def _fill_objects(window: "MainWindow", menu: QMenu) -> None:
    objects, add = window.workspace.objects, partial(window.commands.add, menu)

    def rename() -> None:
        window.dock.show()
        window.dock.show_editing_panel()
        objects.rename_requested.emit()

    menu.triggered.connect(window.dock.show_editing_panel)
    add("new_object", "&New Object", objects.add, "N")
    add("rename_object", "&Rename", rename, "F2")
    add("color_object", "&Colour…", lambda: choose_color(window, objects), "C")
    add("delete_object", "&Delete", objects.delete, "Shift+Del; Shift+Backspace")
    menu.addSeparator()
    add("hide_object", "&Hide or Show", lambda: objects.toggle(objects.selected), "V")
    add("hide_others", "Hide or Show the &Others", objects.toggle_others, "Shift+V")
    menu.addSeparator()
    add("previous_object", "Select &Previous", lambda: objects.select_next(-1), "Q")
    add("next_object", "Select Ne&xt", lambda: objects.select_next(1), "W")
    add("go_to_object", "&Go to the Selected", objects.go_to, "J")


def _fill_tools(window: "MainWindow", menu: QMenu) -> None:
    commands, preferences = window.commands, window.preferences
    for action in commands.add_choice(menu, preferences.tool, _TOOLS, icon=True):
        action.triggered.connect(window.dock.show_editing_panel)
    menu.addSeparator()
    commands.add(menu, "smaller", "&Smaller Brush", lambda: preferences.step_brush_size(-1), "[")
    commands.add(menu, "larger", "&Larger Brush", lambda: preferences.step_brush_size(1), "]")


def _fill_view(window: "MainWindow", menu: QMenu) -> None:
    commands, canvas, preferences = window.commands, window.canvas, window.preferences
    add = partial(commands.add, menu)
    commands.add_choice(menu, preferences.view, _VIEWS, icon=True)
    menu.addSeparator()
    commands.add_switch(menu, "strokes", "Boxes and &Strokes", preferences.show_strokes, "S")
    menu.addSeparator()
    add("zoom_in", "Zoom &In", lambda: canvas.set_zoom(canvas.zoom * ZOOM_STEP), "Ctrl++; Ctrl+=; +")
    add("zoom_out", "Zoom O&ut", lambda: canvas.set_zoom(canvas.zoom / ZOOM_STEP), "Ctrl+-; -")
    add("fit", "&Fit to Window", canvas.fit, "Ctrl+F", icon=True)
    add("actual", "&Actual Size", lambda: canvas.set_zoom(1), "Ctrl+0", icon=True)
    menu.addSeparator()
    for name, dock, keys in (("panels", window.dock, "F9"), ("contrast", window.contrast, "Ctrl+Shift+C")):
        commands[name] = dock.toggleViewAction()
        commands[name].setShortcut(keys)
        menu.addAction(commands[name])
    commands.add_choice(menu.addMenu("&Theme"), preferences.theme, _THEMES, when=None)


def _fill_slices(window: "MainWindow", menu: QMenu) -> None:
    workspace, slicer = window.workspace, window.workspace.slicer
    add = partial(window.commands.add, menu, when=lambda document: document.image.is_stack)

    def turn(number: int) -> None:
        slicer.turn(number, window.canvas.hovered_cell)

    add("previous_slice", "&Previous Slice", lambda: slicer.step(-1), ",")
    add("next_slice", "&Next Slice", lambda: slicer.step(1), ".")
    add("previous_stroked", "P&revious Slice with Strokes", lambda: slicer.step_to_strokes(-1), "<")
    add("next_stroked", "N&ext Slice with Strokes", lambda: slicer.step_to_strokes(1), ">")
    menu.addSeparator()
    planes = QActionGroup(window)
    for number, key in enumerate("ZYX"):
        planes.addAction(add(f"across_{number}", f"Across {key}", partial(turn, number), key)).setCheckable(
            True
        )
    menu.addSeparator()
    add = partial(
        add, when=lambda document: document.image.is_stack and workspace.objects.selected.box, icon=True
    )
    add("box_first", "Box &Begins at This Slice", lambda: end_box_here(workspace, is_first=True), "I")
    add("box_last", "Box En&ds at This Slice", lambda: end_box_here(workspace, is_first=False), "O")

    def name_planes() -> None:
        for axis in slicer.section.axes if slicer.is_volume else ():
            action = planes.actions()[axis.number]
            action.setText(axis.title if axis.ends else f"Across {axis.title}")
            action.setIconText(axis.title)
            action.setToolTip(f"{action.text()} ({action.shortcut().toString()})")
            action.setChecked(axis is slicer.section.normal)

    slicer.turned.connect(name_planes)


def _is_flat(document: Document) -> bool:
    return not document.image.is_stack


def _may_be_measured(document: Document) -> bool:
    """An affine fixes the size of a voxel, and time has none."""
    return document.image.affine is None and "T" not in document.image.axes


def _set_pixel_size(window: "MainWindow") -> None:
    document = window.workspace.document
    assert document is not None
    size = ask_for_pixel_size(window, document.image)
    if size is not None and window.workspace.document is document:
        window.workspace.change(lambda document: document.set_pixel_size(size))


def _list_recent_files(window: "MainWindow", menu: QMenu) -> None:
    preferences = window.preferences
    menu.clear()
    for path in preferences.recent_files:
        text = f"{path.name}\t{path.parent.name}".replace("&", "&&")
        menu.addAction(text).triggered.connect(lambda _=False, path=path: window.storage.open(path))
    menu.addSeparator()
    forget = menu.addAction("Clear This List")
    forget.setEnabled(bool(preferences.recent_files))
    forget.triggered.connect(lambda: setattr(preferences, "recent_files", []))
