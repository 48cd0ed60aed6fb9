"""Running many jobs on all the cores, with their progress, and stopping them at once."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
# A job calls this often, with how much it has done. It raises when the job must stop.
Report = Callable[[float], None]

_PROGRESS_EVERY_S = 0.2

_worker = threading.local()


def run_jobs(
    work: Callable[[Job, Report], Result],
    jobs: Sequence[Job],
    workers: int,
    *,
    processes: bool,
    progress: Callable[[float], None],
) -> Generator[Result, None, None]:
    """The results in order. Threads start at once, and processes do not queue for the interpreter.

    `progress` is told the sum of the jobs' last reports.
    """
    # Not forked, as a copy of a process that has decoded video can hang.
    context = multiprocessing.get_context("spawn")
    done, stop = shared = context.RawArray("d", len(jobs)), context.RawValue("b")
    pool: futures.Executor = (
        futures.ProcessPoolExecutor(workers, context, _start, shared)
        if processes
        else futures.ThreadPoolExecutor(workers, initializer=_start, initargs=shared)
    )
    told_at = time.monotonic()
    try:
        for future in [pool.submit(_run, work, index, job) for index, job in enumerate(jobs)]:
            is_done = False
            while not is_done:
                is_done = bool(futures.wait([future], _PROGRESS_EVERY_S).done)
                if time.monotonic() >= told_at + _PROGRESS_EVERY_S:
                    told_at = time.monotonic()
                    progress(sum(done))
            yield future.result()
    finally:
        stop.value = True
        pool.shutdown(cancel_futures=True)


def _start(done: Any, stop: Any) -> None:
    _worker.done, _worker.stop = done, stop
    parent = multiprocessing.parent_process()
    if parent and threading.current_thread() is threading.main_thread():
        # Ctrl-C is the parent's to act on. If that is killed, nobody else would end us.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)


def _run(work: Callable[[Job, Report], Result], index: int, job: Job) -> Result:
    def report(amount: float) -> None:
        if _worker.stop.value:
            raise futures.CancelledError
        _worker.done[index] = amount

    return work(job, report)
