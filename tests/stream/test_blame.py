"""A fault of our own that every record meets is an outage, and no record's fault."""

import asyncio

import pytest

from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.records.record import Record
from opinionstream.stream.blame import analyze_or_blame
from opinionstream.stream.health import Health


@pytest.mark.parametrize("stage", ["pipeline.is_foreign", "pipeline.split_sentences", "assembly.lemma"])
async def test_a_stage_that_fails_on_any_text_is_waited_for(stage, monkeypatch):
    health, record = Health(), Record(record_id="r1", source="reviews", text="The screen is great.")
    async with open_pipeline(AnalysisSettings(threads=1)) as pipeline:
        monkeypatch.setattr(f"opinionstream.analysis.{stage}", lambda text: 1 / 0)
        analysis = asyncio.create_task(analyze_or_blame([record], pipeline, health))
        while "ZeroDivisionError" not in str(health.obstacles()):
            assert not (await asyncio.wait([analysis], timeout=0.01))[0]
        monkeypatch.undo()
        [(aspects, _)] = await analysis
    assert [aspect.term for aspect in aspects.aspects] == ["screen"]
