"""The look of the window: colours, the style sheet and icons."""
