"""Validate the data, and report skipped rows and suspicious values."""
