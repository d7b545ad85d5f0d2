import gzip
import json

import pytest

from opinionstream.errors import InputError
from opinionstream_train.data.examples import CERTAIN, Example, Mention
from opinionstream_train.data.user_labels import read_labels

TEXT = "The café is cold. The tea, the tea!"
ASPECTS = {"text": TEXT, "aspects": [{"term": "café", "start": 4, "end": 8, "sentiment": "negative"}]}
LINE = json.dumps(ASPECTS, ensure_ascii=False)
EXPECTED = Example(TEXT, (Mention(4, 8, CERTAIN["negative"]),))
XML = """<?xml version="1.0" encoding="UTF-8"?>
<sentences><sentence><text>{}</text>
{}
</sentence></sentences>"""


def with_aspect(**aspect):
    return json.dumps({"text": TEXT, "aspects": [{"sentiment": "negative"} | aspect]})


def read(tmp_path, content):
    (tmp_path / "labels").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labels(tmp_path / "labels")


@pytest.mark.parametrize(
    "content",
    [
        LINE,
        f"\ufeff\r\n{LINE}\r\n\r\n",
        LINE.encode("utf-16"),
        gzip.compress(LINE.encode(), mtime=0),
        json.dumps([ASPECTS], indent=2),
        with_aspect(term="Café", sentiment=" Negative"),
        with_aspect(start=4, end=8),
        with_aspect(term="cold") + "\n" + LINE,
        LINE + '\n{"type": "deleted"}\n{"text": "", "skipped": "empty", "aspects": []}',
        XML.format(TEXT, '<aspectTerm term="café" polarity="negative" from="4" to="8"/>'),
        XML.format(TEXT, '<Opinion target="café" polarity="Negative" from="4" to="8"/><Opinion target="NULL"/>'),
        XML.format(TEXT, '<aspectTerm term="café" polarity="negative"/>').encode("utf-16"),
    ],
    ids=lambda _: "",
)
def test_labels_read_alike_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == [EXPECTED]


def test_a_subjectivity_event_labels_each_of_its_sentences(tmp_path):
    sentence = {"start": 0, "end": 17, "subjectivity": "subjective", "polarity": "negative"}
    event = json.dumps({"text": TEXT, "polarity": "positive", "sentences": [sentence]})
    assert read(tmp_path, f"{LINE}\n{event}") == [EXPECTED, Example(TEXT[:17], None, CERTAIN["negative"], 1.0)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (with_aspect(term="café", sentiment="awful"), "'awful', and must be one of"),
        (with_aspect(term="café", start=3, end=7), "is ' caf', not 'café'"),
        (with_aspect(start=4, end=99), "does not lie in the text"),
        (with_aspect(term="tea"), "2 times"),
        (with_aspect(term="cake"), "does not hold 'cake'"),
        (with_aspect(term=5), "aspects[0].term"),
        (LINE.replace("}]", '}, {"term": "The café", "sentiment": "neutral"}]'), "overlap"),
        ('{"text": "Nice."}', "no labels"),
        ('{"aspects": []}', "no `text`"),
        ('{"text": "Nice.", "aspects": [],}', "malformed"),
        ("text,label", "neither an event"),
    ],
)
def test_a_bad_label_gets_its_line_and_its_cause(tmp_path, bad, cause):
    with pytest.raises(InputError, match="line 3: ") as error:
        read(tmp_path, f"{LINE}\n\n{bad}\n{LINE}\n")
    assert cause in str(error.value)


@pytest.mark.parametrize("bad", ['<aspectTerm term="café" polarity="bad" from="4" to="8"/>', "<aspectTerm term=café/>"])
def test_bad_xml_gets_its_line(tmp_path, bad):
    with pytest.raises(InputError, match="line 3: "):
        read(tmp_path, XML.format(TEXT, bad))


def test_xml_that_marks_only_categories_is_not_taken_for_texts_without_aspects(tmp_path):
    with pytest.raises(InputError, match="marks no aspect"):
        read(tmp_path, XML.format(TEXT, '<Opinion category="AMBIENCE" polarity="negative"/>'))
