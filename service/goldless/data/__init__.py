"""Test results as counts of patterns."""
