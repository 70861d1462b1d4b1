"""Opens a study's storage: SQLite, PostgreSQL or memory. Passwords are passed only to the database driver."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from zoo.errors import InputError, ZooError
from zoo.tuning.locks import FileLocks, Locks, PostgreSQLLocks
from zoo.tuning.storage_url import format_storage_url


@contextmanager
def open_storage(url: URL | None) -> Iterator[tuple[BaseStorage, Locks]]:
    """Yield the Optuna storage at `url` (None for memory) and its locks. Database errors are re-raised redacted."""
    if url is None:
        yield InMemoryStorage(), Locks()
        return
    with ExitStack() as stack:
        try:
            storage_and_locks = _connect_to_database(url, stack)
        except ImportError:
            raise InputError('PostgreSQL needs the "postgresql" extra, as in: pip install ".[postgresql]"') from None
        except (SQLAlchemyError, OSError, RuntimeError) as error:
            raise InputError(
                f"The storage {format_storage_url(url)} cannot be opened: {_format_redacted_error(error, url)}"
            ) from None
        try:
            yield storage_and_locks
        except (SQLAlchemyError, StorageInternalError) as error:
            cause = _format_redacted_error(error.__cause__ or error, url)
            raise ZooError(f"The storage {format_storage_url(url)} failed: {cause} The same command resumes.") from None


def _connect_to_database(url: URL, stack: ExitStack) -> tuple[BaseStorage, Locks]:
    arguments: dict[str, Any]
    if url.drivername == "sqlite":
        file = Path(url.database or "").resolve()
        arguments = {"connect_args": {"timeout": 60}}
        locks: Locks = FileLocks(file.with_name(f".{file.name}.locks"))
    else:
        arguments = {"connect_args": {"connect_timeout": 10, **_get_passwords(url)}, "pool_pre_ping": True}
        url = url._replace(password=None).difference_update_query(_get_passwords(url))
        engine = create_engine(url, poolclass=NullPool, **arguments)
        locks = PostgreSQLLocks(stack.enter_context(engine.connect()))
    with locks.hold_lock("tables"):  # concurrent commands would race to create the tables
        template = url.render_as_string().replace("{", "{{").replace("}", "}}")
        return RDBStorage(template, arguments), locks


def _get_passwords(url: URL) -> dict[str, str]:
    passwords = {"password": url.password, **{name: value for name, value in url.query.items() if "password" in name}}
    return {name: str(value) for name, value in passwords.items() if value}


def _format_redacted_error(error: BaseException, url: URL) -> str:
    first_line = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    for secret in _get_passwords(url).values():
        first_line = first_line.replace(secret, "***")
    return first_line.rstrip(".") + "."
