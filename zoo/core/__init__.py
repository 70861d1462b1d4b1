"""The data structures and the model interface that everything else is built on. NumPy and pandas only."""
