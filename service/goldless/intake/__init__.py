"""Converts spreadsheets, HL7 v2 and FHIR to a table and a ledger. The entry point is `reader.read_table`."""
