"""Cut out the objects that boxes.csv lists, as masks and as COCO: `python samples/batch.py [FOLDER]`."""

import sys
from pathlib import Path

from kerf.batch import run_batch

output = sys.argv[1] if len(sys.argv) > 1 else "masks"
result = run_batch(Path(__file__).with_name("boxes.csv"), output, kinds=["mask", "coco"])
for row in result.rows:
    print(f"{row.image}: {row.status}, {row.area} pixels. {row.note}")
print(f"Open {result.sheet} to look them over.")
sys.exit(1 if result.failed else 0)
