"""Optuna studies of a model's options: search on validation data, re-evaluate the top trials, test the winner."""
