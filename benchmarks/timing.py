"""Clocks and gauges that the benchmarks share."""

import time
import tracemalloc


def seconds(run, budget=0.5):
    """Return the best CPU time of the runs that fit in the budget, and of one at least."""
    times = []
    while sum(times) < budget and len(times) < 20:
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def wall_seconds(run):
    """Return the time that one run takes by the clock, for work done in another process."""
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def peak_bytes(run):
    """Return the most memory that a run holds at once."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
