"""Segments many images, files to files, with no window. `run_batch` is what `kerf batch` calls."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported when first used, so servers start without them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
