"""The output folder: its lock, the record of each image, and the files that are moved out of the way."""
