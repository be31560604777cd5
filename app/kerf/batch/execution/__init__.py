"""Runs the jobs: in this process, in a pool of workers with a server for each GPU, or on a cluster."""
