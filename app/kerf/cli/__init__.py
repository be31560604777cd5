"""The `kerf` command. Each of its commands is a module of `commands`, and the rest is what they share."""

from kerf.cli._main import main

__all__ = ["main"]
