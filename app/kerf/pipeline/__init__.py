"""One image's way from its file to its exports, for the command, the batch and the window alike. No Qt.

The steps are `load_image`, `merge_prompts`, `choose_model`, `solve` and `export`. A project needs only the
last: `kerf.document.result_of` gives its `Result`. Each kind of export is a row of `EXPORTS`.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported when first used, so `kerf --help` needs no NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
