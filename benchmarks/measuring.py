"""Running a task in its own process, to measure its time and peak memory under a timeout."""

import gc
import multiprocessing
import resource
import sys
from time import perf_counter
from typing import Any, NamedTuple

from sympy.core.cache import clear_cache

import exactrsa

TIMEOUT_SECONDS = 30
MEMORY_LIMIT_BYTES = 2 * 1024**3
_REPEAT_SECONDS = 1.5  # the time that is spent on repeating a fast task
_MAX_REPEAT_COUNT = 15


class Measurement(NamedTuple):
    seconds: float
    answer: Any = None  # None if the process timed out or crashed
    megabytes: float = 0


def _list_package_modules():
    return [module for name, module in sys.modules.items() if name.split(".")[0] == "exactrsa"]


def import_public_names():
    """Resolve the package's lazy imports, so that no timing includes them."""
    for name in exactrsa.__all__:
        getattr(exactrsa, name)


def clear_caches():
    clear_cache()
    for module in _list_package_modules():
        for value in list(vars(module).values()):
            if hasattr(type(value), "cache_clear"):
                value.cache_clear()
    gc.collect()


def time_once(task):
    """Return the seconds that `task` takes with empty caches, and its answer."""
    clear_caches()
    start = perf_counter()
    answer = task()
    return perf_counter() - start, answer


def time_fastest_run(task):
    """Like `time_once`, but return the minimum over as many runs as fit in _REPEAT_SECONDS."""
    seconds, answer = time_once(task)
    repeat_count = min(_MAX_REPEAT_COUNT, int(_REPEAT_SECONDS / seconds))
    return min([seconds, *(time_once(task)[0] for _ in range(repeat_count))]), answer


def _run_child(timed_task, connection, memory_limit):
    if memory_limit:
        resource.setrlimit(resource.RLIMIT_AS, (memory_limit, memory_limit))
    seconds, answer = timed_task()
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak_rss = max(resource.getrusage(scope).ru_maxrss for scope in scopes)
    rss_units_per_megabyte = 1024**2 if sys.platform == "darwin" else 1024
    connection.send(Measurement(seconds, answer, peak_rss / rss_units_per_megabyte))


def measure_in_subprocess(timed_task, memory_limit=None):
    """Run `timed_task`, which returns (seconds, answer), in a forked process."""
    import_public_names()
    context = multiprocessing.get_context("fork")
    parent_end, child_end = context.Pipe()
    process = context.Process(target=_run_child, args=(timed_task, child_end, memory_limit))
    start = perf_counter()
    process.start()
    child_end.close()
    try:
        if parent_end.poll(TIMEOUT_SECONDS):
            return parent_end.recv()
        return Measurement(TIMEOUT_SECONDS)
    except EOFError:
        return Measurement(perf_counter() - start)
    finally:
        process.kill()
        process.join()


def is_selected(title, keywords):
    """Return whether a row's `title` contains one of `keywords`. With none, every row does."""
    return not keywords or any(keyword in title for keyword in keywords)
