"""Sets a network's span threshold and the softness of its three confidences from development data."""

import numpy as np

from opinionstream_train import scores
from opinionstream_train.evaluation import NetworkInference, Sets
from opinionstream_train.networks.network import Network

# The four settings are all but independent, so each pass tries one value of every one.
_THRESHOLDS = (-1.0, -0.75, -0.5, -0.25, 0.0, 0.25, 0.5)
_SOFTNESS = (0.7, 0.85, 1.0, 1.2, 1.45, 1.75, 2.2)


def calibrate(network: Network, sets: Sets) -> dict[str, scores.Judged]:
    """Gives the development sets as the calibrated network answers them."""
    inference = NetworkInference(network)
    pair_f1, surprises = [], []
    for threshold, softness in zip(_THRESHOLDS, _SOFTNESS, strict=True):
        _set(network, threshold, softness, softness, softness)
        judged = inference.judge(sets).values()
        pair_f1.append(sum(scores.score(each).get("pair F1", 0) for each in judged))
        surprises.append([_surprise(made) for made in scores.bets([pair for each in judged for pair in each]).values()])
    # A parabola through the scores is steadier than the best of seven noisy ones.
    threshold = _THRESHOLDS[np.polyval(np.polyfit(_THRESHOLDS, pair_f1, 2), _THRESHOLDS).argmax()]
    chosen = [_SOFTNESS[column.argmin()] if column.any() else 1.0 for column in np.array(surprises).T]
    _set(network, threshold, *chosen)
    return inference.judge(sets)


def _surprise(made: list[scores.Bet]) -> float:
    """The mean log loss."""
    chances = [bet.confidence if bet.right else 1 - bet.confidence for bet in made]
    return float(-np.log(np.clip(chances, 1e-3, 1)).mean()) if made else 0.0


def _set(network: Network, threshold: float, aspect: float, polarity: float, subjectivity: float) -> None:
    if network.aifi:
        network.aifi.threshold.fill_(threshold)
        network.aifi.softness.fill_(aspect)
    if network.ntn:
        network.ntn.softness[0], network.ntn.softness[1] = polarity, subjectivity
