"""The URL of a study's storage, checked without importing Optuna."""

from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from zoo.errors import InputError

DATABASE_FILENAME = "study.db"
_URL_HELP = (
    "Write --storage as sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE, with any @ in a name as %40."
)


def resolve_storage_url(storage: SecretStr | None, output_directory: Path | None) -> URL | None:
    """Validate a study's storage URL.

    Args:
        storage: The value of `--storage`. None selects a SQLite file in `output_directory`.
        output_directory: The value of `--out`.

    Returns:
        The URL, or None for in-memory storage if both arguments are None.
    """
    if storage is None:
        return (
            URL.create("sqlite", database=str(output_directory.absolute() / DATABASE_FILENAME))
            if output_directory
            else None
        )
    try:
        url = make_url(storage.get_secret_value())
    except (ArgumentError, ValueError):
        raise InputError(_URL_HELP) from None
    if url.drivername == "sqlite" and url.database and url.database != ":memory:" and not url.password:
        if not Path(url.database).absolute().parent.is_dir():
            raise InputError(f"The directory of the storage {url.database} does not exist.")
        return url
    # With an unescaped @, the rest of the password would be parsed as the host, and appear in messages.
    if url.get_backend_name() not in ("postgresql", "postgres") or storage.get_secret_value().count("@") > 1:
        raise InputError(_URL_HELP)
    return url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")


def format_storage_url(url: URL) -> str:
    """Format `url` for messages and `run.json`, without its password or query."""
    if url.drivername == "sqlite":
        return f"sqlite:///{url.database}"
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
