"""Clocks, and what is kept of their readings."""

import inspect
import time
from statistics import mean, median


async def elapsed(call, *arguments):
    """The seconds that a call takes, whether or not it must be awaited."""
    began = time.perf_counter()
    if inspect.isawaitable(result := call(*arguments)):
        await result
    return time.perf_counter() - began


def interleaved(calls, inputs):
    """A summary for each call. They take turns on each input, and the first input only warms them."""
    seconds = {name: [] for name in calls}
    for given in inputs:
        for name, call in calls.items():
            began = time.perf_counter()
            call(given)
            seconds[name].append(time.perf_counter() - began)
    return {name: summary(taken[1:]) for name, taken in seconds.items()}


def summary(seconds):
    ordered = sorted(1_000 * value for value in seconds)
    return {
        "median_ms": median(ordered),
        "mean_ms": mean(ordered),
        "p99_ms": ordered[len(ordered) * 99 // 100],
        "samples": len(ordered),
    }
