"""People labelled whole tweets, and the worker reads sentences. This carries their labels over."""

import numpy as np
from msgspec.structs import replace

from opinionstream_train.data.examples import Example, Shares

_MISLABELLED = 0.08  # the chance of a label that its text does not bear out


def reconcile(sentences: list[Example], whole: Shares) -> list[Example]:
    """The polarity of each sentence of a text, given a model's guesses and a person's label for the whole.

    Each guess is weighed by how well it explains the label. A neutral label counts for every sentence alike. A positive
    one needs a positive sentence somewhere, and allows a negative one too.
    """
    guesses = np.array([sentence.polarity for sentence in sentences if sentence.polarity])
    reconciled = list(sentences)
    for row, guess in enumerate(guesses):
        negative, _, positive = 1 - (1 - np.delete(guesses, row, 0)).prod(0)  # that another sentence is so
        likelihood = [  # of each label of the whole, if this sentence is negative, neutral or positive
            [1 - positive / 2, negative, negative / 2],
            [0, 1, 0],
            [positive / 2, positive, 1 - negative / 2],
        ]
        shares = guess * (np.dot(whole, likelihood) + _MISLABELLED)
        reconciled[row] = replace(sentences[row], polarity=tuple((shares / shares.sum()).tolist()))
    return reconciled
