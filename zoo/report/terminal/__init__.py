"""The tables that the commands print to the terminal."""
