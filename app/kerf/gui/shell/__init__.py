"""The main window, and the bars, docks and menus round its canvas."""
