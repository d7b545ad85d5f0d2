"""What the process is doing, for the pages and the probes."""

from typing import Literal

from msgspec import Struct


class Activity(Struct):
    mode: Literal["kafka", "files", "store"]
    # waiting: for Kafka. loading: files, or the topics' backlog. live: caught up with the topics.
    state: Literal["waiting", "loading", "live", "done"]
    detail: str | None = None  # the file being read, or why Kafka cannot be
    lag: int = 0  # messages on the topics that are not stored yet
    unreadable: int = 0  # rows of this run's files that gave no record
