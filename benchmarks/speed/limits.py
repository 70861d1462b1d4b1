"""This machine's rate of matrix products, and how many of them a network needs."""

import platform
from importlib.metadata import distributions

from .row import time_call


def measure_machine(config):
    import torch

    from zoo.nn.dense import linear

    size = config.select_size(8192 if config.device == "cuda" else 2048, 256)
    square = torch.randn(size, size, device=config.device)
    mm, zoo_rate = (
        2
        * size**3
        / min(time_call(lambda multiply=multiply: multiply(square, square)[0, 0].item(), 0.1) for _ in range(3))
        for multiply in (torch.mm, linear)
    )
    hardware = torch.cuda.get_device_name() if config.device == "cuda" else torch.backends.cpu.get_cpu_capability()
    installed = {distribution.name.lower(): distribution.version for distribution in distributions()}
    libraries = [f"{name} {installed[name]}" for name in ("torch", "darts", "neuralforecast") if name in installed]
    conditions = f"{platform.machine()} {hardware}, {torch.get_num_threads()} threads; {', '.join(libraries)}"
    return {
        "conditions": conditions + "; tiny sizes, which measure nothing" * config.tiny,
        "rate": max(mm, zoo_rate),
        "mm": mm,
    }


def count_flop(model, windows, training):
    """Count the operations of `model` for `windows` windows: in a step if `training`, else in a forecast.

    They are counted in float64, where no oneDNN call hides work from torch.

    A complex product counts as a real one, and Fourier transforms as nothing, so the true limit is no lower.
    """
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from zoo.core.windows import Inputs
    from zoo.modeling.neural.adapter import Adapter
    from zoo.registry import registry

    shape, counts = model.model.adapter.shape, []
    adapter = Adapter(registry().get(model.spec_name).load(), shape, model.options).double().train(training)
    for batch in (2, 2, 3):  # the first also builds constants, and some products do not grow with the batch
        target, actual = (torch.randn(batch, n, shape.channels).double() for n in (shape.lookback, shape.horizon))
        future = shape.lookback + shape.horizon, len(shape.future) + shape.calendar
        sizes = (shape.lookback, shape.past), future, (len(shape.static),)
        inputs = Inputs(target, *(target.new_zeros(batch, *size) for size in sizes))
        with FlopCounterMode(display=False) as counter, torch.set_grad_enabled(training):
            outputs = adapter(inputs, standardised=True, actual=actual if training else None)
            if training:
                sum(output.sum() for output in outputs.values()).backward()
        counts.append(counter.get_total_flops())
    return counts[1] + (counts[2] - counts[1]) * (windows - 2)
