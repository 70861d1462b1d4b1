"""Regressions on sampled, instance-normalised windows of single channels."""
