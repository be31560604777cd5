"""From a list or a folder to jobs: which images there are, their prompts, and the names of their outputs."""
