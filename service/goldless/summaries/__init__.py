"""Typed estimates, diagnostics and information criteria, computed from draws."""
