"""Adapts a model repository to a user's labels."""

import random
import tempfile
from pathlib import Path

from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.analysis.tokens import Tokenizer, cut_windows
from opinionstream.errors import InputError, SettingsError
from opinionstream_train import progress, scores
from opinionstream_train.curriculum import arrange
from opinionstream_train.data import model_labelled
from opinionstream_train.data.examples import Example, by_sentence, excerpt, fill, text_key
from opinionstream_train.data.user_labels import Texts, read_by_text
from opinionstream_train.evaluation import judge_served
from opinionstream_train.export.repository import check_target, read_repository, write_repository
from opinionstream_train.recipe import Portion, Schedule
from opinionstream_train.teaching import Teacher
from opinionstream_train.trainer import Trainer

_FEWEST_TEXTS = 10
_SCHEDULE = Schedule(batch_tokens=384, encoder_rate=1e-4, head_rate=5e-4, warmup=0.1)
_PASSES, _FEWEST_EXAMPLES = 6, 1500  # a small file gets more passes, or it would have too few steps to change anything
_REMINDERS = 0.3  # sentences of other domains for each of the user's, so that those are not forgotten


def adapt(labels: Path, models: Path | None, out: Path, passes: float | None, seed: int, device: str) -> scores.Scores:
    """Gives the scores on the held-back texts, before and after."""
    start = find_repository(models)
    if out.resolve() == start.resolve():
        raise SettingsError("--out is the repository to start from, which would be lost. Name another folder.")
    held_back, training = _split(read_by_text(labels), labels, seed)
    check_target(out)
    network = read_repository(start).to(device)
    sentences = (sentence for text, labelled in training.items() for sentence in _sentences(text, labelled))
    windows = [window for sentence in sentences for window in _in_windows(sentence, network.tokenizer)]
    with tempfile.TemporaryDirectory() as scratch:
        # The labels that the user did not give are the network's own, which holds those tasks where they are.
        own = Teacher(network, Path(scratch)).complete(windows, labels.name)
        passes = passes or max(_PASSES, _FEWEST_EXAMPLES / len(own))
        general = model_labelled.written(model_labelled.FOLDER / "written.txt")
        reminders = Portion(passes=min(passes, _REMINDERS * passes * len(own) / len(general)))
        examples = arrange([(own, Portion(passes=passes)), (general, reminders)], seed)
        Trainer(network, _SCHEDULE, Path(scratch), seed).fit(examples, lambda: 0.0, "fine-tuning")
    write_repository(network, out)
    scored = {"": [example for labelled in held_back.values() for example in labelled]}
    results = {
        when: scores.score(judge_served(AnalysisSettings(models=repository), scored)[""])
        for when, repository in (("before", start), ("after", out))
    }
    if scores.headline([results["after"]]) < scores.headline([results["before"]]):
        progress.say("The new models score lower than the old ones on the held-back texts. Label more texts.")
    return results


def _split(texts: Texts, path: Path, seed: int) -> tuple[Texts, Texts]:
    """A fifth and the rest. Texts that differ only in case and punctuation fall on one side."""
    keys = sorted(set(map(text_key, texts)))
    if len(keys) < _FEWEST_TEXTS:
        raise InputError(
            f"{path} has {len(keys)} distinct texts. Fine-tuning needs {_FEWEST_TEXTS}, and a few hundred to gain much."
        )
    held = set(random.Random(seed).sample(keys, len(keys) // 5))
    held_back, training = (
        {text: examples for text, examples in texts.items() if (text_key(text) in held) == side}
        for side in (True, False)
    )
    progress.say(f"Training on {len(keys) - len(held):,} texts, and holding back {len(held):,}.")
    return held_back, training


def _sentences(text: str, examples: list[Example]) -> list[Example]:
    """A sentence's aspects and its polarity come in separate events."""
    aspects = next((example for example in examples if example.mentions is not None), Example(text))
    merged = {sentence.text: sentence for sentence in by_sentence([aspects]) if sentence.mentions is not None}
    for example in examples:
        if example.mentions is None:
            start = text.index(example.text)
            merged[example.text] = fill(example, excerpt(aspects, start, start + len(example.text)))
    return list(merged.values())


def _in_windows(sentence: Example, tokenizer: Tokenizer) -> list[Example]:
    """Training would cut a long sentence short, and lose the aspects at its end."""
    if len(windows := cut_windows(tokenizer.encode([sentence.text]))) == 1:
        return [sentence]
    offsets = tokenizer.offsets(sentence.text)
    edges = ((window.shift + 1, window.shift + len(window.ids) - 2) for window in windows)
    return [excerpt(sentence, offsets[first][0], offsets[last][1]) for first, last in edges]
