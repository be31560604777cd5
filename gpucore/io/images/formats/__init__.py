"""A decoder and an encoder for each family of image files."""
