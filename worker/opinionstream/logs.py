"""Logs on standard error: plain lines at a terminal, JSON otherwise. They never hold users' text."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def configure_logging(level: str = "info") -> None:
    """Fields given as `extra=` become fields of the JSON line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Plain("%(asctime)s %(levelname)s %(message)s") if sys.stderr.isatty() else _Json())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("opinionstream").setLevel(level.upper())
    # aiokafka logs each retry, ten a second in an outage. Its debug level prints messages and passwords.
    logging.getLogger("aiokafka").setLevel(logging.INFO if level == "debug" else logging.CRITICAL)
    # An abandoned aiokafka client leaves futures behind, which asyncio reports with their contents.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)


class _Plain(logging.Formatter):
    def formatException(self, exc_info: "logging._SysExcInfoType") -> str:
        """The frames and the type. An exception's message may quote a user's text."""
        kind, _, frames = exc_info
        return "".join(traceback.format_tb(frames)) + (kind.__name__ if kind else "")


class _Json(_Plain):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
