"""What the manual publishes about settings and events agrees with the code."""

import json
import re

import click
import jsonschema
import pytest
from click.testing import CliRunner

from docs import generate
from opinionstream.cli.main import main
from tests.deployment.manifests import ROOT


def test_the_options_and_schemas_in_the_manual_are_current():
    stale = [file.name for file, content in generate.generated().items() if file.read_text("utf-8") != content]
    assert not stale, "Run `make docs`."


def test_every_option_is_a_variable_and_the_hidden_ones_are_documented():
    page = (ROOT / "docs" / "configuration.md").read_text("utf-8")
    for _, option in generate.options():
        flag = max(option.opts, key=len)
        assert option.envvar == "OPINIONSTREAM_" + flag.removeprefix("--").replace("-", "_").upper()
        assert not option.hidden or f"`{option.envvar}`" in page


def test_the_manifests_and_the_manual_name_only_real_variables():
    files = [*(ROOT / "k8s").rglob("*.yaml"), ROOT / "compose.yaml", ROOT / "docs" / "configuration.md"]
    named = {name for file in files for name in re.findall(r"OPINIONSTREAM_\w+", file.read_text("utf-8"))}
    # The one that is left is the example, in a comment, of what Kubernetes would set.
    assert named - {option.envvar for _, option in generate.options()} == {"OPINIONSTREAM_REDIS_PORT"}


@pytest.mark.parametrize("name", ["run", "dashboard"])
def test_the_variables_of_a_kubernetes_service_change_no_setting(name, monkeypatch):
    def settings():
        return main.get_command(click.Context(main), name).make_context(name, []).params

    before = settings()
    for service in ("OPINIONSTREAM", "OPINIONSTREAM_REDIS", "OPINIONSTREAM_TRITON", "OPINIONSTREAM_KAFKA"):
        links = {
            "SERVICE_HOST": "10.0.0.7",
            "SERVICE_PORT": "80",
            "PORT": "tcp://10.0.0.7:80",
            "PORT_80_TCP_PORT": "80",
        }
        for suffix, value in links.items():
            monkeypatch.setenv(f"{service}_{suffix}", value)
    assert settings() == before


def test_real_events_fit_their_schemas_and_damaged_ones_do_not(tmp_path):
    lines = [
        '{"id": 1, "text": "Great screen, but the batteries die fast.", "rating": 2.5, "time": "2026-03-04T05:06:07Z"}',
        '{"id": 2, "text": ""}',
        '{"delete": {"status": {"id": 1, "id_str": "1", "user_id": 3}}}',
        '{"id": 4, "text": "cut off',
    ]
    (file := tmp_path / "in.jsonl").write_text("\n".join(lines) + "\n")
    events = [json.loads(line) for line in CliRunner().invoke(main, ["analyze", str(file)]).stdout.splitlines()]
    assert {event["type"] for event in events} == {"aspect-sentiment", "subjectivity", "deleted", "dead-letter"}
    for event in events:
        schema = json.loads((ROOT / "docs" / "schemas" / f"{event['type']}.json").read_text())
        jsonschema.validate({**event, "field_of_a_later_release": 1}, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({**event, "source": None}, schema)
