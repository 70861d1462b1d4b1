"""The rows measured so far, and the conditions that they share."""

import json
from pathlib import Path


class TimingStore:
    def __init__(self, directory: Path):
        self.directory = directory
        file = directory / "timings.json"
        stored = json.loads(file.read_bytes()) if file.exists() else {}
        self.machine, self.rows = stored.get("machine"), stored.get("rows", {})

    def get_timings(self, row):
        """Return the timing of each round of `row` by entry label, or None if it is not stored."""
        return self.rows.get(f"{row.group}: {row.description}")

    def save_timings(self, row, timings):
        self.rows[f"{row.group}: {row.description}"] = timings
        self.write_file("timings.json", json.dumps({"machine": self.machine, "rows": self.rows}, indent=1) + "\n")

    def write_file(self, name, text):
        from zoo.io.output import write_files

        write_files({self.directory / name: text.encode()})
