"""Runs each library in a process of its own, so that none inherits another's settings."""

import logging
import multiprocessing
import os
import sys
import warnings
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from importlib.util import find_spec

from .row import MLFORECAST, NEURALFORECAST, SUBPROCESS


class LibraryProcesses:
    def __init__(self, config):
        self.config, self.pools = config, {}

    def is_missing(self, library):
        return (library == MLFORECAST and not self.config.mlforecast) or (
            library == NEURALFORECAST and not find_spec("neuralforecast")
        )

    def run(self, entry, config):
        if entry.library == SUBPROCESS:
            return entry.run(config)
        if entry.new_process:
            with self._start_process(entry.library) as pool:
                return pool.submit(entry.run, config).result()
        if entry.library not in self.pools:
            self.pools[entry.library] = self._start_process(entry.library)
        try:
            return self.pools[entry.library].submit(entry.run, config).result()
        except BrokenExecutor:
            del self.pools[entry.library]
            raise

    def close(self):
        for pool in self.pools.values():
            pool.shutdown(cancel_futures=True)

    def _start_process(self, library):
        packages = [str(self.config.mlforecast)] if library == MLFORECAST else []
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _initialize_process, (packages,))


def _initialize_process(packages):
    sys.path[:0] = packages  # before pandas is imported: MLForecast needs an older one
    os.dup2(2, 1)  # stdout is for the table
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
