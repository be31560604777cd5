"""The toolbars, in windows of every size."""

from collections import Counter

import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolBar

from kerf.gui.panels.flow import FlowPanel
from kerf.gui.panels.segment import SegmentPanel
from kerf.gui.preferences import Tool
from kerf.gui.shell.toolbars import FileChooser
from tests.document.scene import Scene


def resize(user, width, height):
    user.window.resize(width, height)
    user.see()
    return user.window.findChildren(QToolBar)


@pytest.mark.parametrize("size", [(1920, 1080), (1000, 700), (100, 100)])
def test_no_button_is_hidden_or_squeezed(user, scene, size):
    user.open(scene.path)
    for bar in resize(user, *size):
        buttons = [bar.widgetForAction(action) for action in bar.actions() if action.text()]
        assert len(buttons) >= 5
        assert [button.text() for button in buttons if not button.isVisible()] == []
        assert all(button.width() >= button.sizeHint().width() for button in buttons)


def test_captions_come_back_when_there_is_room(user, scene):
    user.open(scene.path)
    button = user.window.findChild(QToolBar, "commands").widgetForAction(user.window.commands["mask"])
    widths = []
    for width in (1920, 900, 1920):
        resize(user, width, 700)
        widths.append(button.width())
    assert widths[0] == widths[2] > 1.5 * widths[1]


def test_a_long_name_shows_its_place_and_its_end(user, tmp_path):
    user.open(Scene(tmp_path / "plate" / "plate1_wellB04_site2_nuclei_deconvolved_0007.png").path)
    shown = user.window.findChild(FileChooser).shown_text
    assert (shown[:3], shown[-8:], "…" in shown) == ("1/1", "0007.png", True)


def test_pan_is_the_tool_shown_on_a_tab_where_dragging_pans(boxed):
    def checked():
        return [tool for tool in Tool if tool != Tool.HAIR and boxed.window.commands[tool].isChecked()]

    boxed.panel(FlowPanel)
    assert checked() == [Tool.PAN]
    boxed.panel(SegmentPanel)
    assert checked() == [Tool.OBJECT]
    boxed.window.preferences.tool.set(Tool.HAIR)
    assert checked() == []


def test_no_two_commands_share_a_key(user):
    keys = Counter(
        key.toString() for action in user.window.findChildren(QAction) for key in action.shortcuts()
    )
    assert keys["Ctrl+1"]
    assert [key for key, count in keys.items() if count > 1] == []
