"""What the menus and buttons do: open, save, import, and the dialogs that these need."""
