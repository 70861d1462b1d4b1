"""Named locks that are released when their process dies. A running trial whose lock is free is therefore stale."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import Connection, text


class Locks:
    """No-op locks for an in-memory study, which no other process can access."""

    def acquire(self, name: str) -> bool:
        """Try to acquire the lock `name` without blocking, and return whether that succeeded. Not reentrant."""
        return True

    def release(self, name: str) -> None:
        """Release the lock `name`."""
        pass

    @contextmanager
    def hold_lock(self, name: str) -> Iterator[None]:
        """Block until the lock `name` is acquired, and release it on exit."""
        while not self.acquire(name):
            time.sleep(0.02)
        try:
            yield
        finally:
            self.release(name)


class FileLocks(Locks):
    """Locks for a SQLite study, as files in `directory`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.held: dict[str, BaseFileLock] = {}

    def acquire(self, name: str) -> bool:
        lock = FileLock(self.directory / _hash_lock_name(name).hex(), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            return False
        self.held[name] = lock
        return True

    def release(self, name: str) -> None:
        self.held.pop(name).release()


class PostgreSQLLocks(Locks):
    """Advisory locks of the session of `connection`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection.execution_options(isolation_level="AUTOCOMMIT")
        # A crashed host does not close its connection. Keepalives make the server drop it after about a minute.
        for name, value in {"idle": 30, "interval": 10, "count": 3}.items():
            self.connection.execute(text(f"SET tcp_keepalives_{name} = {value}"))

    def acquire(self, name: str) -> bool:
        return self._call_lock_function("pg_try_advisory_lock", name)

    def release(self, name: str) -> None:
        self._call_lock_function("pg_advisory_unlock", name)

    def _call_lock_function(self, function: str, name: str) -> bool:
        key = int.from_bytes(_hash_lock_name(name), signed=True)
        return bool(self.connection.scalar(text(f"SELECT {function}(CAST(:key AS bigint))"), {"key": key}))


def _hash_lock_name(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:8]
