"""Runs a search on either backend, for the library's problems and for a user's own."""

from threading import Event

from gpucore.runtime import Backend, BackendName, InputError, ProgressCallback, use_backend
from gpucore.search import _cuda, _threads
from gpucore.search._monitor import SearchMonitor
from gpucore.search._options import SearchOptions
from gpucore.search._problem import SearchProblem, checked_problem
from gpucore.search._result import SearchResult, SearchStats


def backtrack(
    problem: SearchProblem,
    *,
    time_limit: float | None = None,
    options: SearchOptions | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> SearchResult:
    """Search a tree of your own: count its solutions, find the cheapest, or both.

    On the GPU, kernels launch child grids on subtrees, under CUDA limits that are derived from a survey of
    the tree. After Carneiro and others, "Dynamic Configuration of CUDA Runtime Variables for CDP-Based
    Divide-and-Conquer Algorithms" (VECPAR 2018). samples/golomb is a whole example.

    Parameters
    ----------
    problem
        A CUDA struct with its data and roots. Without a `walk` it needs a GPU.
    time_limit
        Seconds, without compiling. At the limit, or once `cancel` is set, the result holds what was found so
        far, with `proven=False`.
    options
        The strategy and the memory budget.
    """
    problem, monitor = checked_problem(problem), SearchMonitor(time_limit, progress, cancel)
    with use_backend("cuda" if backend == "auto" and problem.walk is None else backend) as chosen:
        return Search(chosen, options, monitor).run(problem)


class Search:
    """What all the tree searches of one call share."""

    def __init__(self, backend: Backend, options: object, monitor: SearchMonitor) -> None:
        if not isinstance(options, SearchOptions | None):
            raise InputError(f"options is {options!r}; it must be a gpucore.SearchOptions, or None.")
        self.backend, self.options, self.monitor = backend, options or SearchOptions(), monitor

    def run(self, problem: SearchProblem) -> SearchResult:
        if len(problem.nodes) == 0:
            return SearchResult(0, None, None, True, None, SearchStats(), self.backend.name)
        if self.backend.device is not None:
            return _cuda.search(self.backend.device, problem, self.options, self.monitor)
        if problem.walk is None or problem.height is None:
            raise InputError("The problem has no `walk` and `height` for the CPU. Use backend='cuda'.")
        return _threads.search(problem, problem.walk, problem.height, self.options, self.monitor)
