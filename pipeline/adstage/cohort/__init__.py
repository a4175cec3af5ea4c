"""Visits to tables: assembly, the quality ledger and harmonization."""
