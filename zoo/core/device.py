"""Selects the device that models run on. The only accelerator that is supported is CUDA."""

from zoo.errors import InputError, unknown

DEVICES = ("auto", "cpu", "cuda")


def check_device(device: str, is_local: bool = True) -> None:
    """Raise `InputError` if `device` is unknown, or if it must exist on this machine (`is_local`) and does not."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if is_local and device == "cuda" and resolve_device("auto") != "cuda":
        raise InputError("The device 'cuda' needs a GPU that torch can use, and there is none. Choose from: auto, cpu.")


def resolve_device(device: str) -> str:
    """Return `device`, with auto replaced by cuda if it is available, and otherwise by cpu."""
    if device != "auto":
        return device
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
