"""A module for each image format. `gpucore.io.images._registry` lists them, and says what each offers."""
