"""Builds the sections and figures of each command's report."""
