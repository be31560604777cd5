"""Picks the next tool at the moments when the user would."""

from kerf.gui.preferences import Tool
from kerf.gui.workspace import Workspace
from kerf.session import CLICK_STEP

_EXACT_TOOLS = Tool.POLYGON, Tool.LASSO, Tool.PIXELS
_FIRST_TOOLS = Tool.CLICK, Tool.BOX, Tool.OBJECT, *_EXACT_TOOLS


class ToolChooser:
    """An image with no prompts, or a new object, gets the tool that the user began with last time.

    After an object's first box, or after a prior, the object brush is chosen, for corrections. After a
    click, and in a data set, the Click tool stays.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._first_tool = Tool.CLICK
        self._had_prompts: bool | None = None
        self._is_new_object = False
        self._unmarked: int | None = None  # the selected object, while it has no marks
        workspace.document_changed.connect(self._forget)
        workspace.metadata_changed.connect(self._follow)
        workspace.objects.added.connect(self._begin_object)

    def _forget(self) -> None:
        self._had_prompts, self._is_new_object, self._unmarked = None, False, None

    def _begin_object(self) -> None:
        self._is_new_object = True
        self._workspace.preferences.tool.set(self._first_tool)

    def _follow(self) -> None:
        document, tool = self._workspace.current, self._workspace.preferences.tool
        if self._workspace.stroking:
            return
        self._follow_exact_tools()
        has_box = self._workspace.objects.selected.box is not None
        was_clicked = document.history.undo_name == CLICK_STEP
        self._is_new_object &= not was_clicked
        if self._is_new_object and has_box and document.history.undo_name == "Box":
            self._is_new_object = False
            self._take_brush()
        if document.has_prompts == self._had_prompts:
            return
        if self._had_prompts is False and document.metadata.prior is None and tool.value not in _EXACT_TOOLS:
            if not has_box:
                self._first_tool = Tool.CLICK if was_clicked else Tool.OBJECT
            elif tool.value in (Tool.CLICK, Tool.BOX):
                self._first_tool = tool.value
        self._had_prompts = document.has_prompts
        if not self._had_prompts:
            tool.set(self._first_tool)
        elif tool.value in (Tool.CLICK, Tool.BOX) and not was_clicked:
            self._take_brush()

    def _take_brush(self) -> None:
        if not self._workspace.drags_begin_objects:
            self._workspace.preferences.tool.set(Tool.OBJECT)

    def _follow_exact_tools(self) -> None:
        """Whoever draws one object by hand draws the next so too, until they begin one in another way."""
        number, tool = self._workspace.objects.number, self._workspace.preferences.tool.value
        is_marked, was_unmarked = self._workspace.current.is_marked(number), self._unmarked == number
        if is_marked and was_unmarked and tool in _FIRST_TOOLS and {tool, self._first_tool} & {*_EXACT_TOOLS}:
            self._first_tool = tool
        self._unmarked = None if is_marked else number
