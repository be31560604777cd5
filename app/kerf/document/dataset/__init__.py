"""Many images with their annotation files, a class list, and the work on each. docs/data-sets.md has more.

`open_data_set` gives a `DataSet`. Its `load` turns an image's annotations into a document's state, `put`
keeps a later state in the work folder, and `save` writes what differs back to the annotation files.
"""

from kerf.document.dataset._classes import ClassList, ObjectClass
from kerf.document.dataset._data_set import Annotated, DataSet, Loaded
from kerf.document.dataset._folder_files import NEW_FORMATS
from kerf.document.dataset._merge import Shown
from kerf.document.dataset._open import corrected_images, is_data_set_file, open_data_set
from kerf.document.dataset._save import Saved
from kerf.document.dataset._scoring import DataSetScores, score_data_set
from kerf.document.dataset._work import State

__all__ = [
    "NEW_FORMATS",
    "Annotated",
    "ClassList",
    "DataSet",
    "DataSetScores",
    "Loaded",
    "ObjectClass",
    "Saved",
    "Shown",
    "State",
    "corrected_images",
    "is_data_set_file",
    "open_data_set",
    "score_data_set",
]
