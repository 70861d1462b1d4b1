"""Replays training and validation steps as CUDA graphs, wherever that is equivalent to eager execution."""
