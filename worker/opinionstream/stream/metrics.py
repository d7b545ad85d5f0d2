"""The worker's Prometheus metrics. No label comes from users' text."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, get_args

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from opinionstream.events import Sentiment, Subjectivity

if TYPE_CHECKING:
    from opinionstream.analysis.pipeline import Pipeline

disable_created_metrics()  # type: ignore[no-untyped-call]

OUTCOMES = ("analyzed", "skipped", "deleted", "passed_over", "dead_letter")
_LABELS_BY_TASK = {
    "aspect": get_args(Sentiment),
    "polarity": get_args(Sentiment),
    "subjectivity": get_args(Subjectivity),
}

RECORDS = Counter("opinionstream_records", "Input messages delivered and committed.", ["topic", "outcome"])
DEAD_LETTERS = Counter("opinionstream_dead_letters", "Dead letters by cause.", ["reason"])
LABELS = Counter("opinionstream_labels", "Labels published: one per aspect, or per record.", ["task", "label"])
LAG = Gauge("opinionstream_consumer_lag", "Messages past the committed offset.", ["topic", "partition"])
PARTITIONS = Gauge("opinionstream_assigned_partitions", "Input partitions that this worker owns.")
ASSIGNMENTS = Counter("opinionstream_assignments", "Times that the group gave this worker its partitions.")
SERVICE_UP = Gauge("opinionstream_service_up", "0 while kafka, inference or schema_registry is away.", ["service"])
STAGE_SECONDS = Histogram(
    "opinionstream_stage_seconds",
    "Time that a batch spends in a stage: read, analyze, encode, produce or commit.",
    ["stage"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)
BATCH_RECORDS = Histogram(
    "opinionstream_batch_records", "Messages in a batch.", buckets=(1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
)


def start_metrics(pipeline: "Pipeline", topics: Iterable[str]) -> None:
    """Export the pipeline's counters, and start each series at zero so that `rate` sees its first increase."""
    REGISTRY.register(_PipelineCollector(pipeline))
    for topic in topics:
        for outcome in OUTCOMES:
            RECORDS.labels(topic, outcome)
    for task, labels in _LABELS_BY_TASK.items():
        for label in labels:
            LABELS.labels(task, label)


class _PipelineCollector(Collector):
    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline

    def collect(self) -> Iterator[Metric]:
        counters = self._pipeline.counters
        yield InfoMetricFamily("opinionstream_model", "The models' version.", {"model": self._pipeline.model})
        yield CounterMetricFamily("opinionstream_sentences", "Sentences, cached or not.", counters.sentences)
        yield CounterMetricFamily("opinionstream_cache_hits", "Sentences found in the cache.", counters.cache_hits)
        yield CounterMetricFamily("opinionstream_cache_failures", "Failed calls to Redis.", counters.cache_failures)
