"""HL7 v2 result messages, single or in batches."""
