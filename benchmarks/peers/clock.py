"""CPU time measurement that includes child processes."""

import resource


def get_cpu_seconds() -> float:
    """Return the user and system time of this process and of its reaped children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
