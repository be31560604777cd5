"""The window's commands by name, each enabled while it can be carried out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from kerf.document import Document
from kerf.gui.preferences import Option
from kerf.gui.style.icons import set_icon
from kerf.gui.workspace import Workspace

T = TypeVar("T", bound=str)

Condition = Callable[[Document], object]


class Commands(dict[str, QAction]):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__()
        self._window, self.workspace = window, workspace
        self._conditions: dict[QAction, Condition] = {}
        workspace.metadata_changed.connect(self.enable)
        workspace.objects.selection_changed.connect(self.enable)

    def add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        run: Callable[[], object],
        keys: str = "",
        *,
        when: Condition | None = bool,
        icon: bool = False,
    ) -> QAction:
        """The action needs an open document for which `when` holds. With None it needs nothing."""
        action = self[name] = QAction(text, self._window)
        action.triggered.connect(lambda: run())
        if keys:
            action.setShortcuts([QKeySequence(key) for key in keys.split("; ")])
            action.setToolTip(
                f"{action.iconText()} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
            )
        if icon:
            set_icon(action, name)
            action.setIconVisibleInMenu(False)
        if when is not None:
            self._conditions[action] = when
            action.setEnabled(False)
        menu.addAction(action)
        return action

    def add_choice(
        self,
        menu: QMenu,
        option: Option[T],
        choices: dict[T, tuple[str, str, str]],
        *,
        when: Condition | None = bool,
        icon: bool = False,
    ) -> Sequence[QAction]:
        """`choices` has each value's text, keys and tip."""
        group = QActionGroup(self._window)
        for value, (text, keys, tip) in choices.items():
            action = self.add(menu, value, text, partial(option.set, value), keys, when=when, icon=icon)
            action.setCheckable(True)
            action.setToolTip(f"{action.toolTip()}\n{tip}")
            group.addAction(action)

        def show(chosen: T) -> None:
            for value in choices:
                self[value].setChecked(value == chosen)

        option.watch(show)
        return group.actions()

    def add_switch(self, menu: QMenu, name: str, text: str, option: Option[bool], keys: str = "") -> None:
        action = self.add(menu, name, text, lambda: option.set(not option.value), keys)
        action.setCheckable(True)
        option.watch(action.setChecked)

    def enable(self) -> None:
        """Ask every condition again."""
        document = self.workspace.document
        for action, condition in self._conditions.items():
            action.setEnabled(document is not None and bool(condition(document)))
