"""Interrupts Python code that runs for too long. A single call into compiled code finishes first."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from traceback import walk_stack
from types import FrameType

_RETRY_SECONDS = 0.5
_MAX_TIMEOUT_SECONDS = 1e6  # a longer timeout is treated as none

_FramePredicate = Callable[[FrameType | None], bool]


class TimeLimitExceeded(BaseException):
    """Not an `Exception`, which a member might catch and ignore."""


def raise_on_timeout(seconds: float) -> AbstractContextManager[None]:
    """A context that raises `TimeLimitExceeded` in this thread after `seconds`.

    A signal is preferred, as it also ends a blocking wait, but only the main thread can receive one.
    """
    if seconds > _MAX_TIMEOUT_SECONDS:
        return nullcontext()
    import_depth = _count_import_frames(sys._getframe())

    def can_interrupt(frame: FrameType | None) -> bool:
        """An interrupted import would leave its library unusable."""
        if frame is None or frame.f_code.co_filename == __file__:
            return False
        return _count_import_frames(frame) <= import_depth

    is_main = threading.current_thread() is threading.main_thread()
    can_signal = is_main and hasattr(signal, "setitimer") and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
    return (_interrupt_by_signal if can_signal else _interrupt_by_thread)(max(seconds, 1e-3), can_interrupt)


@contextmanager
def _interrupt_by_signal(seconds: float, can_interrupt: _FramePredicate) -> Iterator[None]:
    def handle_alarm(_: int, frame: FrameType | None) -> None:
        if can_interrupt(frame):
            raise TimeLimitExceeded

    signal.signal(signal.SIGALRM, handle_alarm)
    signal.setitimer(signal.ITIMER_REAL, seconds, _RETRY_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


@contextmanager
def _interrupt_by_thread(seconds: float, can_interrupt: _FramePredicate) -> Iterator[None]:
    thread_id, finished, lock = threading.get_ident(), threading.Event(), threading.Lock()

    def run_watchdog() -> None:
        wait_seconds = seconds
        while not finished.wait(wait_seconds):
            wait_seconds = _RETRY_SECONDS
            with lock:
                if not finished.is_set() and can_interrupt(sys._current_frames().get(thread_id)):
                    exception = ctypes.py_object(TimeLimitExceeded)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), exception)
                    return  # a second exception could arrive after the first has been handled

    threading.Thread(target=run_watchdog, daemon=True).start()
    try:
        yield
    finally:
        with lock:
            finished.set()


def _count_import_frames(frame: FrameType) -> int:
    return sum(caller.f_code.co_filename.startswith("<frozen importlib") for caller, _ in walk_stack(frame))
