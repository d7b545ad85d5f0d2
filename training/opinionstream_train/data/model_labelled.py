"""Sentences that a language model labelled. labelled/README.md gives the guide that it followed and both formats."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

from opinionstream_train.data.examples import CERTAIN, Example, Mention

FOLDER = Path(__file__).with_name("labelled")

_SIGNS = {"-": CERTAIN["negative"], "0": CERTAIN["neutral"], "+": CERTAIN["positive"]}
_MARKED = re.compile(r"\[([^\[\]]+)\]([-+0])")


def written(path: Path) -> list[Example]:
    """Lines such as `S- The [zip]- broke.`"""
    examples = []
    for line in path.read_text(encoding="utf-8").splitlines():
        marked = line[3:]
        mentions = []
        for count, match in enumerate(_MARKED.finditer(marked)):
            start = match.start() - 3 * count  # each earlier mark added three characters
            mentions.append(Mention(start, start + len(match[1]), _SIGNS[match[2]]))
        examples.append(Example(_MARKED.sub(r"\1", marked), tuple(mentions), _SIGNS[line[1]], float(line[0] == "S")))
    return examples


def sentence_hash(sentence: str) -> str:
    return blake2b(sentence.encode(), digest_size=6).hexdigest()


def attach_labels(sentences: Iterable[Example]) -> list[Example]:
    """Those of the public sentences that have labels, with them. Lines look like `HASH S- 4:7-`."""
    rows = (line.split() for line in (FOLDER / "public.txt").read_text(encoding="utf-8").splitlines())
    labels = {row[0]: row[1:] for row in rows}
    examples = []
    for sentence in sentences:
        if row := labels.pop(sentence_hash(sentence.text), None):
            (subjectivity, polarity), spans = tuple(row[0]), [(*span[:-1].split(":"), span[-1]) for span in row[1:]]
            mentions = tuple(Mention(int(start), int(end), _SIGNS[sign]) for start, end, sign in spans)
            examples.append(Example(sentence.text, mentions, _SIGNS[polarity], float(subjectivity == "S")))
    return examples
