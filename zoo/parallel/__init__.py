"""Runs fits in this process, in local worker processes, or on a Ray cluster.

Workers only fit and score. The main process stores studies and results, so no shared disk is needed.
"""
