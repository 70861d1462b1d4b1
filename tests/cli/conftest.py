import os
import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture
def run_zoo(tmp_path):
    """Runs the installed command in a temporary directory, which is also on its import path."""

    python_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def run_command(*arguments, **environment):
        return subprocess.run(
            [Path(sysconfig.get_path("scripts"), "zoo"), *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": python_path, "PYTHONUTF8": "1", **environment},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    return run_command
