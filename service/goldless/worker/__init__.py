"""Runs jobs in supervised child processes."""
