"""Infer what the read options leave unset: column roles, summary rows and the series kind."""
