"""The Vega bundle that a report embeds. Building it takes a second, so it is stored in the user's cache directory."""

import os
import threading
from contextlib import suppress

import platformdirs

from zoo.errors import ZooError
from zoo.io.output import write_files

_BUNDLE_LOCK = threading.Lock()


def load_vega_bundle() -> str:
    """Return the JavaScript bundle of Vega, building and caching it on first use."""
    import vl_convert

    path = platformdirs.user_cache_path("darts-zoo") / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with _BUNDLE_LOCK:
        with suppress(OSError):
            return path.read_text("utf-8")
        bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
        with suppress(ZooError, OSError):
            temporary_path = path.with_suffix(f".{os.getpid()}")  # other processes may write the cache concurrently
            write_files({temporary_path: bundle.encode()})
            temporary_path.replace(path)
        return bundle


def start_bundling() -> None:
    """Build the bundle in a background thread, so that the first report does not wait for it."""

    def fill_cache() -> None:
        with suppress(Exception):  # building the report raises the error again, and logs it
            load_vega_bundle()

    threading.Thread(target=fill_cache).start()
