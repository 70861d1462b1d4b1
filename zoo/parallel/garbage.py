"""Garbage collector settings for the command line and its workers. A library caller's process is not changed."""

import atexit
import gc


def reduce_garbage_collection() -> None:
    """Raise the collection threshold, and skip the collections at exit.

    A full collection traverses the half million objects of torch and Lightning. By default Python runs several during
    import and more at exit, which take a sixth of a short command's time.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
