"""A real Prometheus that scrapes every second."""

import json
import urllib.parse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stack import programs
from stack.server import DIRECT, Server, responds

VERSION = "2.34.0"


class Prometheus(Server):
    """`jobs` gives each job's addresses. `labels` go on every series, as a PodMonitor's `namespace` does."""

    def __init__(self, jobs: Mapping[str, Sequence[str]], labels: Mapping[str, str], rules: Path) -> None:
        super().__init__()
        self._config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": targets, "labels": labels}]}
                for job, targets in jobs.items()
            ],
        }

    def get(self, path: str, **parameters: str) -> Any:
        """The `data` of an answer of the HTTP API."""
        with DIRECT.open(f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as answer:
            return json.load(answer)["data"]

    def values(self, query: str) -> list[float]:
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]

    def answers(self) -> bool:
        return responds(f"http://{self.address}/-/ready")

    def _prepare(self) -> Sequence[str | Path]:
        (self.folder / "prometheus.yml").write_text(json.dumps(self._config))
        return [programs.conda(f"prometheus={VERSION}") / "prometheus", f"--web.listen-address={self.address}"]
