import csv
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from opinionstream.cli.main import main

COMMAND = [sys.executable, "-c", "from opinionstream.cli.main import main; main()", "analyze", "--threads", "1"]
REVIEW = "The screen is great, but the battery is terrible."


def analyze(*arguments, **details):
    return CliRunner().invoke(main, ["analyze", "--threads", "1", *map(str, arguments)], **details)


def events(result):
    return [json.loads(line) for line in result.stdout_bytes.splitlines()]


@pytest.fixture
def reviews(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text(f'id,text,Home Country\nr1,"{REVIEW}",DE\n')
    return path


def test_events_come_in_input_order_with_a_dead_letter_in_its_place(reviews):
    lines = ['{"id": "a", "text": ""}', '{"text": ', '{"limit": {"track": 1}}', '{"id": "a", "deleted": true}']
    result = analyze("-", reviews, input="\n".join(lines), env={"OPINIONSTREAM_KEEP": "Home Country"})
    found = events(result)
    pair = ["aspect-sentiment", "subjectivity"]
    assert [event["type"] for event in found] == [*pair, "dead-letter", "deleted", *pair]
    assert (found[0]["skipped"], found[2]["origin"], found[2]["source"]) == ("empty", {"line": 2}, "stdin")
    assert (found[4]["source"], found[4]["attributes"]) == ("reviews.csv", {"Home Country": "DE"})
    assert result.exit_code == 1
    assert "1 unreadable" in result.stderr


def test_output_has_a_row_for_each_mention_and_a_bad_file_does_not_stop_the_next(reviews, tmp_path):
    (tmp_path / "bad.csv").write_text("id,colour\n1,red\n")
    result = analyze(tmp_path / "bad.csv", reviews, "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["record_id"], row["term"], row["sentiment"]) for row in csv.DictReader(file)]
    assert rows == [("r1", "screen", "positive"), ("r1", "battery", "negative")]
    assert (result.exit_code, result.stdout) == (1, "")
    assert "bad.csv has no text column" in result.stderr


def test_output_overwrites_neither_its_input_nor_a_result_when_nothing_is_read(reviews, tmp_path):
    before = reviews.read_text()
    assert "would be overwritten" in analyze(reviews, "--output", reviews).stderr
    assert analyze("--output", reviews, input="id,colour\n1,red\n").exit_code == 1
    assert reviews.read_text() == before


@pytest.mark.parametrize(("header", "line"), [("", "{}\n"), ("id,text\n", '7,"{}"\n')], ids=["text", "csv"])
def test_a_pipe_is_answered_line_by_line_and_a_closed_one_ends_the_run_quietly(header, line):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(COMMAND, **pipes, bufsize=0) as process:
        process.stdin.write(header.encode())
        for text in (REVIEW, "Lovely."):
            process.stdin.write(line.format(text).encode())
            assert [json.loads(process.stdout.readline())["text"] for _ in range(2)] == [text, text]
        process.stdout.close()
        process.stdin.write(line.format("Nobody reads this.").encode())  # the input stays open
        assert (process.wait(120), process.stderr.read()) == (0, b"")


def test_a_terminal_gets_a_table_a_bar_and_a_summary(reviews):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, reviews], stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:  # Linux ends a terminal with an error
            while shown := terminal.read(4096):
                screen += shown
    assert process.returncode == 0
    for expected in ("Aspects", "+ screen", "- battery", "100%", "1 record, 2 mentions."):
        assert expected in screen.decode()
