"""Lets aiokafka read past a transaction marker that compaction has emptied (KAFKA-7467), at which it would raise."""

from collections.abc import Iterable
from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def _contains_abort_marker(_records: PartitionRecords, batch: Iterable[Any]) -> bool:
    return any(ControlRecord.parse(record.key) == ABORT_MARKER for record in batch)


PartitionRecords._contains_abort_marker = _contains_abort_marker
