"""Says what the system lacks for a window. No Qt: this must work where Qt does not load."""

import ctypes
import os
import sys

# What Qt's own libraries and its X11 plug-in are linked to, and the Debian or Ubuntu package of each.
DEBIAN_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}

_WITHOUT_WINDOW = "The commands in `kerf --help` work without a window."


def display_problem() -> str | None:
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    if has_display or sys.platform in ("win32", "darwin"):
        return None
    return (
        "kerf: there is no display for the window: neither DISPLAY nor WAYLAND_DISPLAY is set.\n"
        "Start it from a desktop, or log in with `ssh -X` (the server needs the package xauth).\n"
        + _WITHOUT_WINDOW
    )


def advise_on_libraries(cause: str) -> str:
    """What to tell a user for whom Qt failed to load, or to reach the display."""
    missing = [package for library, package in DEBIAN_PACKAGES.items() if not _loads(library)]
    if missing and sys.platform == "linux":
        advice = (
            f"Qt needs some system libraries. On Debian or Ubuntu:\n    sudo apt install {' '.join(missing)}"
        )
    elif "display" in cause:
        advice = f"Check that DISPLAY ({os.environ.get('DISPLAY', 'not set')}) names a running desktop."
    else:
        advice = "Check QT_QPA_PLATFORM and QT_PLUGIN_PATH if they are set, or reinstall pyside6-essentials."
    return f"kerf: the window cannot start: {cause.rstrip('. ')}.\n{advice}\n{_WITHOUT_WINDOW}"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
