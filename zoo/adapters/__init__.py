"""Conversions between zoo models and Darts models."""
