"""Every command of the window, with its keys, in its menu."""

from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu

from kerf.document import Document
from kerf.gui.actions.commands import Commands
from kerf.gui.actions.files import FileCommands
from kerf.gui.actions.help import show_about, show_controls
from kerf.gui.actions.image_dialogs import ask_for_pixel_size
from kerf.gui.actions.models import fill_model_menu
from kerf.gui.actions.priors import import_prior, remove_prior
from kerf.gui.canvas.canvas import ZOOM_STEP, Canvas
from kerf.gui.data_set.menu import DataSetMenu
from kerf.gui.exports.clipboard import copy_cutout
from kerf.gui.exports.folder import ask_for_tolerance, export_folder
from kerf.gui.exports.single import export_result
from kerf.gui.panels._object_list import choose_color
from kerf.gui.preferences import Tool, View
from kerf.gui.shell.dock import PanelDock
from kerf.pipeline import EXPORTS, Kind
from kerf.samples import SAMPLES

_TOOLS = {
    Tool.CLICK: ("&Click", "T", "Click on an object, or drag a box. Then left adds, and right removes."),
    Tool.BOX: ("&Box", "B", "Drag a box around the selected object. Drag its edges to adjust it."),
    Tool.OBJECT: ("&Object", "F", "The left button adds to the selected object, and the right one removes."),
    Tool.BACKGROUND: ("Back&ground", "G", "Paint what belongs to no object."),
    Tool.ERASER: ("&Eraser", "E", "Rub out strokes of any kind."),
    Tool.POLYGON: (
        "Pol&ygon",
        "K",
        "Click its corners, and then the first again. Begin with the right button to subtract.",
    ),
    Tool.LASSO: ("Lass&o", "L", "Draw round what to add. The right button subtracts."),
    Tool.PIXELS: ("Pi&xels", "R", "Paint exactly these pixels. The right button removes them."),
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


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        commands: Commands,
        files: FileCommands,
        canvas: Canvas,
        dock: PanelDock,
        contrast: QDockWidget,
    ) -> None:
        self._window, self._commands, self._files = window, commands, files
        self._canvas, self._dock, self._contrast = canvas, dock, contrast
        self._workspace, self._preferences = commands.workspace, commands.workspace.preferences
        add_menu = self._window.menuBar().addMenu
        self.by_name: dict[str, QMenu] = {}
        for name, fill in (
            ("file", self._fill_file),
            ("edit", self._fill_edit),
            ("objects", self._fill_objects),
            ("tools", self._fill_tools),
            ("view", self._fill_view),
            ("slices", self._fill_slices),
            ("data set", self._fill_data_set),
        ):
            self.by_name[name] = add_menu(f"&{name.title()}")
            fill(self.by_name[name])
        add = partial(self._commands.add, add_menu("&Help"), when=None)
        add("controls", "&Mouse and Keys", lambda: show_controls(self._window), "F1")
        add("about", "&About Kerf", lambda: show_about(self._window))

    def finish(self) -> None:
        """Add what closes a menu, once the features have added their items."""
        commands, file, tools, view = (
            self._commands,
            *map(self.by_name.__getitem__, ("file", "tools", "view")),
        )
        for menu in (file, tools, view):
            menu.addSeparator()
        commands.add(file, "quit", "&Quit", self._window.close, "Ctrl+Q", when=None)
        fill_model_menu(tools.addMenu("&Model"), commands)
        commands.add_choice(view.addMenu("&Theme"), self._preferences.theme, _THEMES, when=None)

    def _fill_file(self, menu: QMenu) -> None:
        commands, files, opener = self._commands, self._files, self._workspace.opener
        add = partial(commands.add, menu)
        add("open", "&Open…", files.open_file, "Ctrl+O", when=None, icon=True)
        add("open_folder", "Open &Folder…", files.open_folder, "Ctrl+Shift+O", when=None)
        recent = menu.addMenu("Open &Recent")
        recent.setObjectName("recent")
        recent.aboutToShow.connect(lambda: self._list_recent_files(recent))
        samples = menu.addMenu("Samp&les")
        for sample in SAMPLES:
            commands.add(
                samples, f"sample_{sample.name}", sample.title, partial(files.open_sample, sample), when=None
            )
        add("reopen", "Axes and &Time Point…", files.reopen, when=lambda _: files.can_reopen)
        menu.addSeparator()
        step = partial(add, when=lambda _: len(opener.siblings) > 1, icon=True)
        step("previous", "&Previous Image", lambda: opener.go_to(opener.position - 1), "A; PgUp")
        step("next", "&Next Image", lambda: opener.go_to(opener.position + 1), "D; PgDown")
        menu.addSeparator()
        add("save", "&Save", files.save, "Ctrl+S", icon=True)
        add("save_as", "Save Project &As…", files.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        take_in = partial(import_prior, self._window, self._workspace)
        add("import", "&Import Mask, Labels or Probabilities…", take_in, "Ctrl+I")
        exports = self.by_name["export"] = menu.addMenu("&Export")
        exports.setObjectName("exports")
        self._fill_exports(exports, menu.addMenu("Export the &Whole Folder"))

    def _fill_exports(self, single: QMenu, folder: QMenu) -> None:
        commands, workspace = self._commands, self._workspace
        for kind in Kind:
            if kind == Kind.COCO:
                single.addSeparator()
                folder.addSeparator()
            text, when = f"{EXPORTS[kind].title}…", partial(_can_export, kind)
            export = partial(export_result, self._window, workspace, kind)
            commands.add(single, f"export_{kind}", text, export, _EXPORT_KEYS.get(kind, ""), when=when)
            export = partial(export_folder, self._window, workspace, kind)
            commands.add(folder, f"export_folder_{kind}", text, export, when=when)
        single.addSeparator()
        folder.addSeparator()
        ask = partial(ask_for_tolerance, self._window, self._preferences.tolerance)
        tolerance = commands.add(single, "tolerance", "", ask)
        folder.addAction(tolerance)
        self._preferences.tolerance.watch(
            lambda value: tolerance.setText(f"Polygon &Tolerance: {value:g} px…")
        )
        workspace.labelling.changed.connect(
            lambda: commands["export_folder_yolo"].setText(
                "YOLO Training Folder…" if workspace.labelling.data_set else commands["export_yolo"].text()
            )
        )
        commands.add_switch(single, "soft_edges", "&Soft Edges in Cut-outs", self._preferences.soft_edges)

    def _fill_edit(self, menu: QMenu) -> None:
        workspace, add = self._workspace, partial(self._commands.add, menu)
        undo, redo, clear = (
            partial(workspace.change, edit) for edit in (Document.undo, Document.redo, Document.clear)
        )
        add("undo", "&Undo", undo, "Ctrl+Z", when=lambda d: d.history.undo_name, icon=True)
        add("redo", "&Redo", redo, "Ctrl+Shift+Z; Ctrl+Y", when=lambda d: d.history.redo_name, icon=True)
        menu.addSeparator()
        add("copy", "&Copy Cut-out", lambda: copy_cutout(workspace), "Ctrl+C")
        add("paste", "&Paste as New Image", self._files.paste, "Ctrl+V", when=None)
        menu.addSeparator()
        remove_box = partial(workspace.objects.set_box, None)
        add("remove_box", "Remove &Box", remove_box, "Del; Backspace", when=self._has_box)
        add("remove_prior", "Remove Pr&ior", lambda: remove_prior(workspace), when=lambda d: d.metadata.prior)
        add("clear", "Clear &All", clear, "Ctrl+Del; Ctrl+Backspace")
        menu.addSeparator()
        add("pixel_size", "Pi&xel Size…", self._set_pixel_size, when=_may_be_measured)

        def name_steps() -> None:
            self._commands["undo"].setText(f"&Undo {workspace.current.history.undo_name or ''}".strip())
            self._commands["redo"].setText(f"&Redo {workspace.current.history.redo_name or ''}".strip())

        workspace.metadata_changed.connect(name_steps)

    def _fill_objects(self, menu: QMenu) -> None:
        objects, add = self._workspace.objects, partial(self._commands.add, menu)

        def rename() -> None:
            self._dock.show()
            self._dock.show_editing_panel()
            objects.rename_requested.emit()

        menu.triggered.connect(self._dock.show_editing_panel)
        add("new_object", "&New Object", objects.add, "N")
        add("rename_object", "&Rename", rename, "F2")
        add("color_object", "&Colour…", lambda: choose_color(self._window, objects), "C")
        add("delete_object", "&Delete", objects.delete, "Shift+Del; Shift+Backspace")
        menu.addSeparator()
        add("hide_object", "&Hide or Show", lambda: objects.toggle(objects.selected), "V")
        add("hide_others", "Hide or Show the &Others", objects.toggle_others, "Shift+V")
        menu.addSeparator()
        add("previous_object", "Select &Previous", lambda: objects.select_next(-1), "Q")
        add("next_object", "Select Ne&xt", lambda: objects.select_next(1), "W")
        add("go_to_object", "&Go to the Selected", objects.go_to, "J")

    def _fill_tools(self, menu: QMenu) -> None:
        commands, preferences = self._commands, self._preferences
        for action in commands.add_choice(menu, preferences.tool, _TOOLS, icon=True):
            action.triggered.connect(self._dock.show_editing_panel)
        self._canvas.editable_changed.connect(self._show_tool)
        menu.addSeparator()
        commands.add(menu, "smaller", "&Smaller Brush", lambda: preferences.step_brush_size(-1), "[")
        commands.add(menu, "larger", "&Larger Brush", lambda: preferences.step_brush_size(1), "]")
        menu.addSeparator()
        workspace, add = self._workspace, partial(commands.add, menu)
        add("step_level", "&Whole or Part", workspace.clicks.step_level, "P", when=_is_flat)
        add("subject", "Select S&ubject", workspace.clicks.select_subject, "U", when=_is_flat)
        add(
            "solve_again",
            "Solve &Again from All Marks",
            workspace.solve_again,
            "Ctrl+R",
            when=lambda d: d.has_prompts,
        )

    def _fill_view(self, menu: QMenu) -> None:
        commands, canvas, preferences = self._commands, self._canvas, self._preferences
        add = partial(commands.add, menu)
        commands.add_choice(menu, preferences.view, _VIEWS, icon=True)
        menu.addSeparator()
        commands.add_switch(menu, "strokes", "Boxes and &Strokes", preferences.show_strokes, "S")
        commands.add_switch(menu, "names", "Class &Names", preferences.show_names, "Shift+S")
        menu.addSeparator()
        add("zoom_in", "Zoom &In", lambda: canvas.set_zoom(canvas.zoom * ZOOM_STEP), "Ctrl++; Ctrl+=; +")
        add("zoom_out", "Zoom O&ut", lambda: canvas.set_zoom(canvas.zoom / ZOOM_STEP), "Ctrl+-; -")
        add("fit", "&Fit to Window", canvas.fit, "Ctrl+F", icon=True)
        add("actual", "&Actual Size", lambda: canvas.set_zoom(1), "Ctrl+0", icon=True)
        menu.addSeparator()
        for name, dock, keys in (("panels", self._dock, "F9"), ("contrast", self._contrast, "Ctrl+Shift+C")):
            commands[name] = dock.toggleViewAction()
            commands[name].setShortcut(keys)
            menu.addAction(commands[name])

    def _fill_slices(self, menu: QMenu) -> None:
        slicer = self._workspace.slicer
        add = partial(self._commands.add, menu, when=lambda document: document.image.is_stack)

        def turn(number: int) -> None:
            slicer.turn(number, self._canvas.hovered_cell)

        add("previous_slice", "&Previous Slice", lambda: slicer.step(-1), ",")
        add("next_slice", "&Next Slice", lambda: slicer.step(1), ".")
        add("previous_stroked", "P&revious Slice with Strokes", lambda: slicer.step_to_strokes(-1), "<")
        add("next_stroked", "N&ext Slice with Strokes", lambda: slicer.step_to_strokes(1), ">")
        menu.addSeparator()
        planes = QActionGroup(self._window)
        for number, key in enumerate("ZYX"):
            action = add(f"across_{number}", f"Across {key}", partial(turn, number), key)
            planes.addAction(action).setCheckable(True)
        menu.addSeparator()
        add = partial(add, when=lambda d: d.image.is_stack and self._has_box(d), icon=True)
        end_box = self._workspace.objects.end_box_here
        add("box_first", "Box &Begins at This Slice", lambda: end_box(is_first=True), "I")
        add("box_last", "Box En&ds at This Slice", lambda: end_box(is_first=False), "O")

        def name_planes() -> None:
            for axis in slicer.section.axes if slicer.is_volume else ():
                action = planes.actions()[axis.number]
                action.setText(axis.title if axis.ends else f"Across {axis.title}")
                action.setIconText(axis.title)
                action.setToolTip(f"{action.text()} ({action.shortcut().toString()})")
                action.setChecked(axis is slicer.section.normal)

        slicer.turned.connect(name_planes)

    def _show_tool(self, is_editable: bool) -> None:
        """On a tab where dragging pans, no other tool is in use."""
        in_use = self._preferences.tool.value if is_editable else Tool.PAN
        for tool in _TOOLS:
            self._commands[tool].setChecked(tool == in_use)

    def _fill_data_set(self, menu: QMenu) -> None:
        DataSetMenu(self._window, self._commands, menu)

    def _has_box(self, _: Document) -> bool:
        return self._workspace.objects.selected.box is not None

    def _set_pixel_size(self) -> None:
        document = self._workspace.current
        size = ask_for_pixel_size(self._window, document.image)
        if size is not None and self._workspace.document is document:
            self._workspace.change(lambda document: document.set_pixel_size(size))

    def _list_recent_files(self, menu: QMenu) -> None:
        preferences = self._preferences
        menu.clear()
        for path in preferences.recent_files:
            text = f"{path.name}\t{path.parent.name}".replace("&", "&&")
            is_volume = path in preferences.recent_volumes
            menu.addAction(text, partial(self._workspace.opener.open, path, as_image=is_volume))
        menu.addSeparator()
        forget = menu.addAction("Clear This List", preferences.forget_recent_files)
        forget.setEnabled(bool(preferences.recent_files))


def _can_export(kind: Kind, document: Document) -> bool:
    return EXPORTS[kind].describes(document.image)


def _is_flat(document: Document) -> bool:
    return not document.image.is_stack


def _may_be_measured(document: Document) -> bool:
    """An affine fixes the size of a voxel, and time has none."""
    return document.image.affine is None and "T" not in document.image.axes
