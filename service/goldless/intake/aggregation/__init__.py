"""Aggregation: records to subjects, and subjects to a table of counts and a ledger."""
