"""Reads and writes delimited text, as spreadsheets save it."""
