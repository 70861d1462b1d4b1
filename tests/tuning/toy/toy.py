"""A plugin with an instant fit and a known error, which tests can block or crash.

It repeats the last value, offset by 1 + `x`² and by noise scaled by `luck`. Fits are logged in the directory TOY_LOG.
"""

import json
import os
import signal
import time
from pathlib import Path

import numpy as np

from zoo.core.progress import TrainingProgress
from zoo.modeling.local import LocalModel
from zoo.space import Range
from zoo.spec import ModelSpec, Options, hookimpl


class ToyOptions(Options):
    x: float = 1.0
    idle: int = 0
    luck: float = 0.0
    fluke: float = -1.0
    """A value of x whose error is zero with seed 0 only."""
    fault: str = "none"

    @classmethod
    def space(cls):
        return {"x": Range(0.0, 2.0), "idle": Range(0, 9)}


class Toy(LocalModel):
    def __init__(self, config, device="cpu"):
        super().__init__(config, device)
        x, seed = self.options.x, self.seed
        self.params, self.fault = {"x": x, "idle": self.options.idle, "seed": seed}, self.options.fault
        self.offset = 1 + x**2 + self.options.luck * np.random.default_rng([seed, int(1e6 * x)]).normal()
        self.offset *= (x, seed) != (self.options.fluke, 0)

    def fit(self, panel, context):
        directory = Path(os.environ["TOY_LOG"])
        threads = os.environ.get("OMP_NUM_THREADS")
        with (directory / "fits").open("a") as file:
            file.write(json.dumps({**self.params, "pid": os.getpid(), "threads": threads}) + "\n")
        if self.fault == "raise":
            raise MemoryError("too large")
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        print("chatter") if self.fault == "print" else None
        for step in range(1, 9):
            context.on_progress(TrainingProgress(step / 8, self.offset**2))
            while (directory / "block").exists() and self.params["x"] != 1:  # the default trial is never blocked
                time.sleep(0.02)

    def get_min_history(self, axis):
        return 1

    def predict(self, windows):
        return windows.gather_history(1).repeat(windows.horizon, 1)[..., None] + self.offset


@hookimpl
def zoo_models():
    yield ModelSpec("toy", "", "toy:Toy", ToyOptions)
