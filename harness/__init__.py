"""Runs real goldless processes. Shared by the tests and the benchmarks, and imports neither."""
