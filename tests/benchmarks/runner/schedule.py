"""What runs when. Timed benchmarks take turns; preparing and one-core work fill the other cores."""

import functools
import os
import signal
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait

from tests.benchmarks.measure import CACHE_VARIABLE
from tests.benchmarks.runner import records
from tests.benchmarks.runner.job import Job

CORES = os.cpu_count()
SPARE_CORES = max(1, CORES * 3 // 8)  # More would share cores and memory with the GPU's host thread.
# On a smaller machine than the one that the benchmarks' `seconds` are for, everything is given longer.
PATIENCE = max(1, 16 / CORES)
STEP_SECONDS = {"prepare": 75, "rehearse": 40, "peers": 180}
ONE_THREAD = dict.fromkeys(("KERF_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Run:
    def __init__(self, output, budget):
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text("")
        self._output, self._writing = output, threading.Lock()
        self._started, self._start, self._budget = records.now(), time.monotonic(), budget
        self._environment = dict(os.environ)
        self._peers, self._finished = defaultdict(list), set()

    def measure(self, benchmarks):
        """Returns the names of those that did not finish."""

        def using(*kinds):
            return [one for one in benchmarks if one.uses in kinds]

        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self._stop)
        alone = using("gpu+cores", "cores")
        with tempfile.TemporaryDirectory() as cache:
            self._environment.setdefault(CACHE_VARIABLE, cache)
            self._prepare(benchmarks, using("untimed"))
            os.sync()  # or the first benchmark that writes files would wait behind the workloads
            self._alone([one for one in alone if not one.peers])
            with ThreadPoolExecutor(SPARE_CORES) as spare:
                for one in using("gpu", "gpu+cores", "cores") + using("core"):
                    steps = range(len(one.peers))
                    self._peers[one.name] = [spare.submit(self._step, one, "peers", index) for index in steps]
                for one in sorted(using("core"), key=lambda one: (bool(one.peers), -one.seconds)):
                    spare.submit(self._in_turn, [one])
                self._in_turn(using("gpu"))
            self._alone([one for one in alone if one.peers])
        return [one.name for one in benchmarks if one.name not in self._finished]

    def _prepare(self, benchmarks, untimed):
        calls = {
            _identity(call): (one, index) for one in benchmarks for index, call in enumerate(one.prepare)
        }
        with ThreadPoolExecutor(CORES) as pool:
            for one in untimed:
                pool.submit(self._in_turn, [one])
            for one, index in calls.values():
                pool.submit(self._step, one, "prepare", index)
            for one in benchmarks:
                if one.rehearse:
                    pool.submit(self._step, one, "rehearse", 0)

    def _step(self, benchmark, step, index):
        """A failure here is only logged: the benchmark then does the work itself, or fails."""
        if self._out_of_time():
            return
        start = self._clock()
        job = Job(benchmark, step, index, self._environment | ONE_THREAD)
        fault, text = job.run(PATIENCE * STEP_SECONDS[step], self._out_of_time)
        self._log(f"{benchmark.name}, {step} {index}", start, fault, text if fault else "")

    def _alone(self, benchmarks):
        """Not even the next one's imports run beside these."""
        for one in benchmarks:
            self._in_turn([one])

    def _in_turn(self, benchmarks):
        """Each one's process starts while the one before it is still being timed."""
        jobs = ((one, self._measuring_job(one)) for one in self._ready_first(benchmarks))
        following = next(jobs, None)
        while following:
            (one, job), following = following, next(jobs, None)
            wait(self._peers[one.name])
            start = self._clock()
            fault, text = job.run(PATIENCE * (1.5 * one.seconds + 10), self._out_of_time)
            self._log(one.name, start, fault, text)
            if not fault:
                self._finished.add(one.name)

    def _ready_first(self, benchmarks):
        """In their order, but one whose peers are still being timed lets the others pass."""
        waiting = list(benchmarks)
        while waiting:
            ready = (one for one in waiting if all(peer.done() for peer in self._peers[one.name]))
            waiting.remove(chosen := next(ready, waiting[0]))
            yield chosen

    def _measuring_job(self, benchmark):
        threads = ONE_THREAD if benchmark.uses == "core" else {}
        return Job(benchmark, "measure", self._started, self._environment | threads)

    def _log(self, title, start, fault, text):
        outcome = f"FAILED, {fault}" if fault else "ok"
        entry = f"{text.rstrip()}\n# {start:.0f} to {self._clock():.0f} s, {title}: {outcome}\n".lstrip()
        with self._writing, self._output.open("a", encoding="utf-8") as file:
            file.write(entry)
            print(entry, end="", flush=True)

    def _clock(self):
        return time.monotonic() - self._start

    def _out_of_time(self):
        return self._clock() >= self._budget

    def _stop(self, *_):
        self._budget = 0


def _identity(call):
    """Equal for the same preparation, when several benchmarks ask for it."""
    if isinstance(call, functools.partial):
        return call.func, repr((call.args, call.keywords))
    return call
