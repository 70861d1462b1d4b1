"""The entry point of a local worker process."""

import os
import pickle
import sys
from contextlib import suppress

from zoo.parallel.garbage import reduce_garbage_collection


def serve_requests() -> None:
    """Answer pickled calls from stdin on stdout, until the main process closes the pipe or dies."""
    responses = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # redirect stdout to stderr, so that a model's output cannot corrupt the responses
    reduce_garbage_collection()

    from zoo.parallel.server import WorkerServer

    server = WorkerServer()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            responses.write(pickle.dumps(getattr(server, method)(*arguments)))
            responses.flush()
    os._exit(0)  # do not wait for a running fit


if __name__ == "__main__":
    serve_requests()
