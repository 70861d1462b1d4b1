"""Map timestamps to the periods of a regular time axis."""
