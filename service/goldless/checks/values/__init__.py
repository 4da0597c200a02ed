"""Checks for result columns that were copied, computed or filled in instead of measured."""
