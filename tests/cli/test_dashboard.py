import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from opinionstream.cli.main import main
from tests.trends.made import eventually
from tests.trends.sites import COMMAND, Process


def test_files_are_analysed_with_no_broker_and_their_store_opens_again(tmp_path):
    rows = [{"id": n, "text": f"The battery of phone {n} is awful.", "time": "2020-05-06T07:00:00Z"} for n in range(30)]
    for name, part in (("first.jsonl", rows[:20]), ("overlapping.jsonl", rows[10:])):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in part) + '{"text": \n')
    (tmp_path / "empty.csv").touch()
    files = ("first.jsonl", "empty.csv", "overlapping.jsonl")
    with Process(tmp_path, *files, "--store", "s.duckdb", "--threads", 1) as dashboard:
        eventually(lambda: dashboard.summary()["state"] == "done")
        assert (dashboard.summary()["records"], dashboard.summary()["unreadable"]) == (30, 2)
        assert dashboard.get("overview")["period"]["from"] == "2020-05-06T07:00:00Z"
        second = subprocess.run([*COMMAND, "--store", "s.duckdb"], cwd=tmp_path, capture_output=True, text=True)
        assert "another process is using it" in second.stderr
        dashboard.process.send_signal(signal.SIGINT)
        assert dashboard.process.wait(60) == 0
    with Process(tmp_path, "--store", "s.duckdb") as dashboard:
        assert dashboard.summary()["records"] == 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give files to analyse"),
        (["--store", "absent.duckdb"], "Give files to analyse"),
        ([__file__, "--brokers", "localhost"], "not both"),
    ],
)
def test_it_says_what_to_give(arguments, cause):
    result = CliRunner().invoke(main, ["dashboard", *arguments])
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_missing_extra_is_named_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    result = CliRunner().invoke(main, ["dashboard", __file__])
    assert result.stderr == "Error: The dashboard needs duckdb. Install the extra opinionstream[dashboard].\n"
