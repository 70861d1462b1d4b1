import pytest

import zoo


@pytest.fixture
def read_content(tmp_path):
    """Return a function that writes text or bytes to a file, and reads it with `zoo.read`."""

    def write_and_read(content, name="file.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return zoo.read(tmp_path / name, **options)

    return write_and_read
