"""Parsers: bytes to raw tables (CSV, workbooks) or to observations (HL7 v2, FHIR)."""
