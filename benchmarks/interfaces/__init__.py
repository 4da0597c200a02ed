"""End-to-end benchmarks over HTTP and at the command line."""
