"""The menu that chooses the pretrained model."""

from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu

import gpucore
from kerf.gui.actions.commands import Commands
from kerf.gui.dialogs import ask_for_folder

_TITLES = {"auto": "&Automatic", "none": "&None: Colours Only"} | {name: name for name in gpucore.MODEL_NAMES}


def fill_model_menu(menu: QMenu, commands: Commands) -> None:
    """A choice is kept as the preference, and choosing the same again tries again."""
    preferences, pretrained = commands.workspace.preferences, commands.workspace.pretrained

    def choose(name: str) -> None:
        preferences.model.set(name)
        pretrained.choose(name)

    def choose_folder() -> None:
        if folder := ask_for_folder(
            menu.parentWidget() or menu, "A Model's Folder", preferences.open_folder.value
        ):
            choose(str(folder))

    def show_choice() -> None:
        actions.get(pretrained.asked, other).setChecked(True)

    actions = {
        name: commands.add(menu, f"model_{name}", title, partial(choose, name), when=None)
        for name, title in _TITLES.items()
    }
    other = commands.add(menu, "model_folder", "From a &Folder…", choose_folder, when=None)
    menu.insertSeparator(actions[gpucore.MODEL_NAMES[0]])
    group = QActionGroup(menu)
    for action in (*actions.values(), other):
        group.addAction(action).setCheckable(True)
    menu.aboutToShow.connect(show_choice)
