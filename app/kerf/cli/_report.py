"""What a command found, and how it is printed."""

import json
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class Report(NamedTuple):
    """`fields` is the object that --json prints. People get `text`, or without it a line for each field."""

    fields: Mapping[str, object]
    text: str | None = None
    status: int = DONE

    def render(self, *, as_json: bool) -> str:
        if self.text is not None and not as_json:
            return self.text
        # Strict JSON has no infinity and no NaN, so they become null.
        fields = json.loads(json.dumps(self.fields, default=_plain), parse_constant=lambda name: None)
        lines = (f"{name.replace('_', ' ')}: {value}" for name, value in fields.items() if value is not None)
        return json.dumps(fields) if as_json else "\n".join(lines)


def model_fields(model: object) -> dict[str, str | None]:
    """Which model ran, for --json. All are None if `model` is."""
    names = {"model": "name", "model_revision": "revision", "model_device": "device"}
    return {key: getattr(model, name, None) for key, name in names.items()}


def _plain(value: Any) -> object:
    """A path or a NumPy value, in the types that JSON has."""
    return str(value) if isinstance(value, PurePath) else value.tolist()
