"""Results go to stdout, and progress and log messages to stderr. User text is never interpreted as markup."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console


def _create_console(use_stderr: bool) -> Console:
    # A pipe has no terminal width, and wrapped rows would be hard to parse.
    is_piped = not (sys.stderr if use_stderr else sys.stdout).isatty()
    return Console(stderr=use_stderr, markup=False, emoji=False, highlight=False, width=200 if is_piped else None)


stdout, stderr = _create_console(use_stderr=False), _create_console(use_stderr=True)


class ConsoleLogHandler(logging.Handler):
    """Prints log records to stderr, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print `record`, in red if it is a warning or an error."""
        stderr.print(self.format(record), style="red" if record.levelno >= logging.WARNING else None, soft_wrap=True)


@contextmanager
def show_progress(interrupt_message: str) -> Iterator[Callable[[str, float], None]]:
    """Show a progress bar, and yield a callback that takes the current task and the completed fraction.

    On Ctrl-C, print `interrupt_message` and exit with status 130.
    """
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    try:
        bar = Progress(*columns, console=stderr, transient=True)
        with bar if stderr.is_terminal else nullcontext():  # a disabled bar may still print an empty line
            task = bar.add_task("Reading", total=1)
            yield lambda description, fraction_done: bar.update(task, description=description, completed=fraction_done)
    except KeyboardInterrupt:
        stderr.print(f"Interrupted. {interrupt_message}")
        sys.exit(130)
