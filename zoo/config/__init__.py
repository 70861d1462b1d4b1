"""What a command or a model is asked to do. Imports nothing heavy."""
