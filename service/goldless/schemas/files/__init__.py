"""Schemas for reading an uploaded file."""
