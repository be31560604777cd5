"""The commands for looking at scans: three linked views, and CT windows."""

from functools import partial

from kerf.document import CT_WINDOWS
from kerf.gui.actions.parts import Parts
from kerf.gui.orthogonal.linked_views import LinkedViews


def install(parts: Parts) -> None:
    workspace, commands = parts.workspace, parts.commands
    wanted = workspace.preferences.stored("three_views", True, lambda text: text != "False")
    parts.wrap_canvas(lambda page: LinkedViews(workspace, parts.canvas, page, wanted))
    action = commands.add(
        parts.menus["slices"],
        "three_views",
        "&Three Views",
        lambda: wanted.set(not wanted.value),
        "F8",
        when=lambda document: document.image.is_stack,
        icon=True,
    )
    action.setCheckable(True)
    wanted.watch(action.setChecked)

    menu = parts.menus["view"].addMenu("CT &Window")
    for number, (name, window) in enumerate(CT_WINDOWS.items(), 1):
        choose = partial(workspace.contrast.set, window)
        commands.add(
            menu,
            f"ct_{number}",
            name,
            choose,
            f"Alt+{number}",
            when=lambda d: d.image.pixels.dtype.itemsize > 1,
        )
