"""The analysis core behind every door: records → sentences → cache → tokens → models → events."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from opinionstream.analysis.assembly import assemble
from opinionstream.analysis.batching import pad, plan_batches
from opinionstream.analysis.cache import Cache, MemoryCache, RedisCache
from opinionstream.analysis.findings import Finding, decode
from opinionstream.analysis.inference import Answer, Inference
from opinionstream.analysis.language import is_foreign
from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.sentences import split_sentences
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.analysis.tokens import Tokenizer, Window, cut_windows
from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.events import EventPair, SkipReason
from opinionstream.records.record import Record

_KNOWN_GOOD = "The screens are bright."  # a plural aspect, so that the dictionary of lemmas is needed too
_ROUNDS = 8  # of asking again while a rollout has replicas answering with different weights


@dataclass
class Counters:
    sentences: int = 0
    cache_hits: int = 0  # sentences that the models did not have to see: cached, or repeated within their batch
    cache_failures: int = 0


class Pipeline:
    def __init__(self, tokenizer: Tokenizer, inference: Inference, cache: Cache) -> None:
        self._tokenizer, self._inference, self._cache = tokenizer, inference, cache
        self.model = ""  # the version of the latest answer; `probe` sets it
        self.counters = Counters()

    async def probe(self) -> None:
        """Run a known-good text through every stage but the cache. Raises if one of them fails."""
        uncached = Pipeline(self._tokenizer, self._inference, MemoryCache())
        await uncached.analyze([Record(record_id="probe", source="probe", text=_KNOWN_GOOD)])
        self.model = uncached.model

    async def analyze(self, records: Sequence[Record]) -> list[EventPair]:
        """Both events of each record, in order, all from one version of the models."""
        skips = [_skip_reason(record.text) for record in records]
        bounds = [[] if skip else split_sentences(record.text) for record, skip in zip(records, skips, strict=True)]
        texts = [[record.text[a:b] for a, b in spans] for record, spans in zip(records, bounds, strict=True)]
        model, findings = await self._find([sentence for sentences in texts for sentence in sentences])
        return [
            assemble(record, model, spans, [findings[sentence] for sentence in sentences], skip)
            for record, spans, sentences, skip in zip(records, bounds, texts, skips, strict=True)
        ]

    async def _find(self, sentences: list[str]) -> tuple[str, dict[str, Finding]]:
        distinct = list(dict.fromkeys(sentences))
        model = self.model
        findings = await self._cache.get(model, distinct)
        missing = [sentence for sentence in distinct if sentence not in findings]
        if missing:
            answered_by, fresh = await self._infer(missing)
            if answered_by != model and findings:  # new weights: what the cache gave is another version's
                missing, findings = distinct, {}
                answered_by, fresh = await self._infer(missing)
            model = self.model = answered_by
            findings |= fresh
            await self._cache.put(model, fresh)
        self.counters.sentences += len(sentences)
        self.counters.cache_hits += len(sentences) - len(missing)
        self.counters.cache_failures = self._cache.failures
        return model, findings

    async def _infer(self, sentences: list[str]) -> tuple[str, dict[str, Finding]]:
        windows = cut_windows(self._tokenizer.encode(sentences))
        plan = plan_batches([len(window.ids) for window in windows], self._inference.policy)
        batches = [[windows[row] for row in rows] for rows in plan]
        answers = await self._ask(batches)
        for _ in range(_ROUNDS):
            stamp = answers[-1].stamp
            if not (odd := [number for number, answer in enumerate(answers) if answer.stamp != stamp]):
                findings = decode(self._tokenizer, sentences, batches, answers)
                return stamp.version, dict(zip(sentences, findings, strict=True))
            for number, answer in zip(odd, await self._ask([batches[number] for number in odd]), strict=True):
                answers[number] = answer
        raise UnavailableError("The models changed while a batch was being analysed.")

    async def _ask(self, batches: list[list[Window]]) -> list[Answer]:
        policy = self._inference.policy
        calls = [
            asyncio.ensure_future(self._inference.infer(pad([window.ids for window in batch], policy)))
            for batch in batches
        ]
        try:
            answers = await asyncio.gather(*calls)
        finally:
            for call in calls:
                call.cancel()
        if any(answer.stamp.tokenizer != self._tokenizer.fingerprint for answer in answers):
            raise UnavailableError("The served models need another tokenizer. Point --models at their repository.")
        return answers


def _skip_reason(text: str) -> SkipReason | None:
    if not text or text.isspace():
        return "empty"
    return "language" if is_foreign(text) else None


@asynccontextmanager
async def open_pipeline(settings: AnalysisSettings) -> AsyncIterator[Pipeline]:
    """Connect or load, and see that the models answer."""
    repository = find_repository(settings.models)
    tokenizer = Tokenizer.load(repository)
    async with AsyncExitStack() as stack:
        cache: Cache = MemoryCache()
        if settings.redis:
            cache = RedisCache(settings.redis, settings)
            stack.push_async_callback(cache.close)
            await cache.connect()
        inference: Inference
        if settings.triton:
            from opinionstream.analysis.triton import TritonInference

            inference = TritonInference(settings)
            stack.push_async_callback(inference.close)
        else:
            try:
                from opinionstream.analysis.embedded import EmbeddedInference
            except ModuleNotFoundError as error:
                advice = "Install the extra opinionstream[embedded], or give --triton."
                raise SettingsError(f"Running the models in-process needs {error.name}. {advice}") from error
            inference = EmbeddedInference(repository, settings.precision, settings.threads)
            stack.callback(inference.close)
        pipeline = Pipeline(tokenizer, inference, cache)
        await pipeline.probe()
        yield pipeline
