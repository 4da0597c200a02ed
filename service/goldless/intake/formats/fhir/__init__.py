"""FHIR R4 Observations: in bundles, in a list, or one on each line (NDJSON)."""
