"""An open picture or volume with its objects, prompts, mask and history, and its project file. No Qt.

To export a project: `document = load_project(path)`, then
`gpucore.io.write_labels(out, final_labels(document), like=document.image)`.
"""

import lazy_loader

# The names are listed in __init__.pyi, and each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
