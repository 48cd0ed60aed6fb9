"""How many cores this process may use."""

import os


def usable_cores() -> int:
    linux = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if linux else os.cpu_count() or 1
