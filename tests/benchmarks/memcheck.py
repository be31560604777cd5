"""Runs small GPU tests of every kernel under compute-sanitizer, which must be on the PATH."""

import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.benchmarks.measure import benchmark, print_header, print_row

SECONDS = 65  # A group is stopped after this long, so a slow machine checks fewer tests.
# Each runs in a process of its own: the kernels, the tests' paths, and which of those tests.
GROUPS = [
    ("grid cut", "flow/grid", "shapes or batch or any_order or not_wrap or revives"),
    ("grid cut", "flow/grid", "(volumes_equal and shape2) or faults_in_device or round_as_on"),
    ("grid cut", "flow/test_exact_floats.py", "closure or spoils_no_grid"),
    ("segmentation", "segmentation/test_segment.py", "(box_finds and 9) or watershed_finds or tiny_images"),
    ("segmentation", "segmentation", "two_objects_in_a_volume or a_prior_in_a_volume or speck"),
    ("expansion", "flow/expansion", "each_move or batch_equals"),
    ("superpixels", "superpixel", "straddles or three_stripes or (neighbour_lists and photo)"),
    ("matting", "matting/test_backends.py", "any_width or strokes_and_hair or corner or specks"),
    ("measures", "measures", "shifted_boundary or rows_do_not_wrap"),
    ("flow", "flow/test_max_flow.py", "every_team_size or resumes or stored_entries or kept_whole"),
    ("matching", "matching/test_max_matching.py", "every_team_size or resumes or complete_graphs"),
    ("forest", "forest", "hub_and_a_long or resumes or stored_zero or weigh_one or sum_alike"),
    ("search", "search/test_queens.py", "published_ones"),
    ("search", "search/test_coloring.py", "both_backends_prove"),
    ("search", "search/test_tour.py", "without_the_heuristics"),
]


def check(group):
    """How many tests passed, and how many errors the sanitizer found. None if anything failed."""
    _, path, chosen = group
    tests = [f"tests/{path}", "-v", "-m", "gpu and not hypothesis", "-k", chosen]
    command = ["compute-sanitizer", "--tool", "memcheck", sys.executable, "-u", "-m", __name__, *tests]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    output, errors = done.stdout, re.search(r"ERROR SUMMARY: (\d+)", done.stdout)
    if done.returncode or not errors or int(errors[1]) or re.search(r"\b(FAILED|ERROR) +\[", output):
        print(f"{group}:\n{output[:3000]}\n...\n{output[-2000:]}", flush=True)
        return None
    print(f"{group}: {output.count(' PASSED')} passed", flush=True)
    return output.count(" PASSED"), int(errors[1])


@benchmark("memcheck", uses="untimed", seconds=50)
def memcheck():
    with ThreadPoolExecutor(len(GROUPS)) as pool:
        outcomes = list(pool.map(check, GROUPS))
    assert all(outcomes), "see the output above"
    print_header("kernels", "tests finished", "errors")
    for name in dict.fromkeys(name for name, _, _ in GROUPS):
        own = [outcome for group, outcome in zip(GROUPS, outcomes, strict=True) if group[0] == name]
        print_row(name, *map(sum, zip(*own, strict=True)))


if __name__ == "__main__":
    import cupy

    cupy.cuda.set_allocator(None)  # In the pool's large blocks, a stray access would go unseen.
    stop = threading.Timer(SECONDS, os._exit, [0])
    stop.daemon = True
    stop.start()
    sys.exit(pytest.main(sys.argv[1:]))
