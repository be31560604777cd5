from ._job import Row as Row
from ._run import BatchResult as BatchResult
from ._run import run_batch as run_batch
