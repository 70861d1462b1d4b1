"""Parse cells as labels, numbers and timestamps."""
