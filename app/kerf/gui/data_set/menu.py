"""The Data Set menu."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from kerf.document import Document
from kerf.document.dataset import State
from kerf.gui.actions.commands import Commands
from kerf.gui.data_set.class_list import HOTKEYS, ask_for_classes, shortcut_of
from kerf.gui.questions import Question, confirm
from kerf.gui.workspace import Workspace


class DataSetMenu:
    def __init__(self, window: QWidget, commands: Commands, menu: QMenu) -> None:
        self._window, self._commands = window, commands
        self._workspace: Workspace = commands.workspace
        workspace, labelling = self._workspace, self._workspace.labelling
        add = partial(commands.add, menu, when=lambda _: labelling.data_set is not None)
        add("label_folder", "&Label This Image's Folder", self._open_folder, when=self._is_alone)
        menu.addSeparator()
        add("done", "&Done", partial(self._toggle, State.DONE), "Ctrl+Return; Ctrl+Enter", icon=True)
        keys = "Ctrl+Shift+Return; Ctrl+Shift+Enter"
        add("nothing", "Nothing &Here", partial(self._toggle, State.EMPTY), keys, icon=True)
        add("next_unfinished", "Next &Unfinished", labelling.go_to_unfinished, "Shift+D", icon=True)
        add("go_to_image", "&Go to Image…", self._ask_for_image, "Ctrl+G")
        menu.addSeparator()
        classes = menu.addMenu("&Class of the Object")
        for key in HOTKEYS:
            commands.add(
                classes, f"class_{key}", "", partial(self._classify, key), shortcut_of(key), when=None
            )
        commands.add(classes, "other_class", "&Type It…\tF2", lambda: commands["rename_object"].trigger())
        add("add_classes", "&Add Classes…", lambda: ask_for_classes(window, workspace))
        menu.addSeparator()
        add("keep_work", "&Keep the Work in Its Folder", self._keep_work, when=self._is_kept_at_home)
        add("stop_export", "Stop &Exporting", labelling.stop_exporting)
        commands.add_switch(menu, "strip", "&Strip of Images", workspace.preferences.show_strip, "F7")
        for name in ("done", "nothing", "keep_work"):
            commands[name].setCheckable(True)
        labelling.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        labelling, commands = self._workspace.labelling, self._commands
        data_set = labelling.data_set
        commands["done"].setChecked(labelling.state == State.DONE)
        commands["nothing"].setChecked(labelling.state == State.EMPTY)
        commands["keep_work"].setChecked(data_set is not None and data_set.is_work_in_folder)
        commands["stop_export"].setVisible(labelling.is_exporting)
        for key in HOTKEYS:
            holder = data_set and data_set.classes.by_hotkey(key)
            commands[f"class_{key}"].setVisible(bool(holder))
            commands[f"class_{key}"].setText(holder.name.replace("&", "&&") if holder else "")
        commands.enable()

    def _is_alone(self, _: Document) -> bool:
        return self._workspace.labelling.data_set is None

    def _is_kept_at_home(self, _: Document) -> bool:
        data_set = self._workspace.labelling.data_set
        return data_set is not None and not data_set.is_work_in_folder

    def _open_folder(self) -> None:
        opener = self._workspace.opener
        opener.resume_at[opener.path.parent] = opener.path
        opener.open(opener.path.parent)

    def _toggle(self, state: State) -> None:
        """Marking moves on to the next unfinished image. Taking the mark away stays."""
        labelling, document = self._workspace.labelling, self._workspace.current
        self._follow()  # The tick follows the state, and not the click.
        if labelling.state == state:
            labelling.mark(State.STARTED if document.has_prompts else State.UNTOUCHED)
        elif state == State.DONE or not document.has_prompts or self._may_clear(document):
            labelling.mark(state, move_on=True)

    def _may_clear(self, document: Document) -> bool:
        question = f"{document.source.name} has objects. Delete them, and mark it as having none?"
        return confirm(self._window, "Nothing Here", question) and self._workspace.document is document

    def _classify(self, hotkey: str) -> None:
        labelling = self._workspace.labelling
        if holder := labelling.data_set and labelling.data_set.classes.by_hotkey(hotkey):
            labelling.classify(holder.name)

    def _keep_work(self) -> None:
        text = "Strokes, states and classes are now kept in the data set's folder, and travel with it."
        self._follow()
        self._workspace.labelling.keep_work_in_folder(lambda: self._workspace.noticed.emit(text))

    def _ask_for_image(self) -> None:
        opener, field = self._workspace.opener, QLineEdit()
        question = Question(
            self._window, "Go to Image", "Type its number in the strip, or a part of its name."
        )
        question.form.addRow(field)
        if not question.ask() or not (text := field.text().strip()) or (data_set := opener.data_set) is None:
            return
        count = len(data_set.images)
        if text.isdecimal() and text[0] != "0" and len(text) < 10 and int(text) <= count:
            opener.go_to(int(text) - 1)
            return
        onwards = ((opener.position + step) % count for step in range(1, count + 1))
        found = next((place for place in onwards if text.casefold() in data_set.name(place).casefold()), None)
        if found is None:
            self._workspace.noticed.emit(f"No image has {text} in its name.")
        else:
            opener.go_to(found)
