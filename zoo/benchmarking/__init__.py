"""Compares models: validates and plans all runs, then executes and stores each."""
