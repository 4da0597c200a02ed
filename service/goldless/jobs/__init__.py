"""Persistent job state, and the queue that delivers job ids to workers."""
