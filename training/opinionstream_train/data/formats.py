"""A parser for each file format of the public data sets."""

import ast
import csv
import html
import io
import json
import re
from itertools import groupby

from opinionstream_train.data.examples import CERTAIN, Example, Mention, merge_mentions

_SHORT = {"POS": "positive", "NEG": "negative", "NEU": "neutral"}
_JOINS_LEFT = re.compile(r"[.,!?;:%)\]]|['’](?:s|t|m|d|re|ve|ll)$|n't$", re.IGNORECASE)
_JOINS_RIGHT = ("(", "[", "$", "#")


def lines(content: str) -> list[str]:
    return [line.rstrip("\r") for line in content.split("\n") if line.strip()]


def detokenise(words: list[str]) -> tuple[str, list[tuple[int, int]]]:
    """Join pre-tokenised words as a person would type them, and say where each one went."""
    text, places = "", []
    for word in words:
        if text and not _JOINS_LEFT.match(word) and not text.endswith(_JOINS_RIGHT):
            text += " "
        places.append((len(text), len(text) + len(word)))
        text += word
    return text, places


def tagged_words(content: str) -> list[Example]:
    """`sentence####word=TAG ...`. The text is the raw sentence wherever its words can be found in it."""
    examples = []
    for line in lines(content):
        text, _, tagged = line.rpartition("####")
        pairs = [pair.rpartition("=") for pair in tagged.split()]
        words, position = [word for word, _, _ in pairs], 0
        places: list[tuple[int, int]] = []
        for word in words:
            found = text.find(word, position)
            if found < 0 or any(character.isalnum() for character in text[position:found]):
                text, places = detokenise(words)
                break
            position = found + len(word)
            places.append((found, position))
        mentions = []
        for tag, group in groupby(zip(pairs, places, strict=True), lambda word: word[0][2]):
            if tag != "O":
                run = [place for _, place in group]
                mentions.append(Mention(run[0][0], run[-1][1], CERTAIN[_SHORT[tag[2:]]]))
        examples.append(Example(text, tuple(mentions)))
    return examples


def dmaste(content: str) -> list[Example]:
    """Whole reviews. A span whose opinions disagree is a conflict, and an opinion with no aspect is left out."""
    examples = []
    for line in lines(content):
        review, triplets, _ = line.rsplit("####", 2)
        text, places = detokenise(review.split())
        polarities: dict[tuple[int, int], set[str]] = {}
        for aspect, _, polarity in ast.literal_eval(triplets):
            if aspect[0] >= 0:
                polarities.setdefault((places[aspect[0]][0], places[aspect[-1]][1]), set()).add(_SHORT[polarity])
        examples.append(Example(text, merge_mentions(polarities)))
    return examples


def semeval_tweets(content: str) -> list[Example]:
    examples = []
    for line in lines(content):
        _, polarity, text = line.split("\t")[:3]
        if text.startswith('"') and text.endswith('"'):
            text = text[1:-1].replace('""', '"')
        text = re.sub(r"\\u([0-9a-cA-C][0-9a-fA-F]{3})", lambda escape: chr(int(escape[1], 16)), text)
        examples.append(Example(html.unescape(text.replace('\\"', '"')), polarity=CERTAIN[polarity]))
    return examples


def dynasent(content: str) -> list[Example]:
    rows = map(json.loads, lines(content))
    return [Example(row["sentence"], polarity=CERTAIN[row["gold_label"]]) for row in rows]


def film_sentences(content: str) -> list[Example]:
    return [Example(detokenise(line.split())[0]) for line in lines(content)]


def starred_reviews(content: str) -> list[Example]:
    return [Example(detokenise(line.partition("####")[2].split())[0]) for line in lines(content)]


def plain_lines(content: str) -> list[Example]:
    return [Example(line) for line in lines(content)]


def airline_tweets(content: str) -> list[Example]:
    return [Example(html.unescape(row["text"])) for row in csv.DictReader(io.StringIO(content, newline=""))]


def complaint_tweets(content: str) -> list[Example]:
    return [Example(html.unescape(row[1])) for row in csv.reader(io.StringIO(content, newline=""))]


def subjqa(content: str) -> list[Example]:
    reviews = {
        row["review"].removesuffix(" ANSWERNOTFOUND") for row in csv.DictReader(io.StringIO(content, newline=""))
    }
    return [Example(review) for review in sorted(reviews)]
