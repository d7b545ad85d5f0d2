"""The training loop. It saves itself as it goes, and resumes where it stopped."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from opinionstream_train import progress
from opinionstream_train.batches import Batch, Row, group, make_batch
from opinionstream_train.data.examples import Example
from opinionstream_train.networks.network import Network, save_whole
from opinionstream_train.recipe import Schedule

_POOL = 4096  # examples that are sorted by length together
_SAVE_SECONDS = 180


@dataclass
class _Position:
    seen: int = 0  # examples
    checks: int = 0
    best: float = -1.0


class Trainer:
    def __init__(self, network: Network, schedule: Schedule, folder: Path, seed: int) -> None:
        self._network, self._schedule, self._seed = network, schedule, seed
        self._checkpoint, self._best = folder / "checkpoint.pt", folder / "best.pt"
        self._position = _Position()
        encoder = network.encoder
        for module in encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = schedule.dropout
        if schedule.frozen_layers is not None:
            encoder.requires_grad_(False)
            encoder.layers[schedule.frozen_layers :].requires_grad_(True)
        self._optimizers = _optimizers(network, schedule)

    def fit(self, examples: Sequence[Example], score: Callable[[], float], name: str) -> None:
        """Leaves the network with the weights that scored best."""
        self._resume()
        position, saved = self._position, time.monotonic()
        with progress.bar(name, len(examples), position.seen) as advance:
            for rows in self._groups(examples):
                torch.manual_seed(self._seed << 32 | position.seen)
                self._set_rates((position.seen + len(rows) / 2) / len(examples))
                loss = self._step(make_batch(rows, self._network.device))
                position.seen += len(rows)
                advance(len(rows), loss / len(rows))
                if position.seen * self._schedule.checks // len(examples) > position.checks:
                    self._check(score, name)
                if time.monotonic() - saved > _SAVE_SECONDS:
                    self._save()
                    saved = time.monotonic()
        if self._schedule.checks > 1:
            self._network.load_state_dict(Network.load(self._best).state_dict())
        self._network.eval()

    def clean(self) -> None:
        for path in (self._checkpoint, self._best):
            path.unlink(missing_ok=True)

    def _groups(self, examples: Sequence[Example]) -> Iterator[list[Row]]:
        resumed = self._position.seen
        seen = resumed - resumed % _POOL
        for start in range(seen, len(examples), _POOL):
            groups = group(examples[start : start + _POOL], self._network.tokenizer, self._schedule.batch_tokens)
            random.Random(self._seed << 32 | start).shuffle(groups)
            for rows in groups:
                if seen >= resumed:
                    yield rows
                seen += len(rows)

    def _step(self, batch: Batch) -> float:
        network = self._network.train()
        losses: dict[str, Tensor] = {}
        # On a CPU the fused attention's backward pass takes several times as long as the plain one's.
        attention = sdpa_kernel(SDPBackend.MATH) if network.device.type == "cpu" else nullcontext()
        with network.mixed_precision(), attention:
            hidden, mask = network.encode(batch.tokens)
            if network.aifi:
                losses |= network.aifi.losses(hidden, mask, batch.aifi)
            if network.ntn:
                losses |= network.ntn.losses(hidden, mask, batch.ntn)
        loss = torch.stack(list(losses.values())).sum()
        # Dividing by the rows would make a long sentence count for more than a short one, as its batch has fewer.
        (loss / (self._schedule.batch_tokens / 24)).backward()
        dense = [p for p in network.parameters() if p.grad is not None and not p.grad.is_sparse]
        nn.utils.clip_grad_norm_(dense, 5.0)
        for optimizer in self._optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    def _set_rates(self, done: float) -> None:
        warmup = self._schedule.warmup
        factor = done / warmup if done < warmup else (1 - done) / (1 - warmup)
        for optimizer in self._optimizers:
            for parameters in optimizer.param_groups:
                parameters["lr"] = parameters["peak"] * factor

    def _check(self, score: Callable[[], float], name: str) -> None:
        position = self._position
        position.checks += 1
        if self._schedule.checks > 1:
            result = score()
            progress.say(f"{name}: {result:.1f} on development data after {position.seen:,} examples")
            if result > position.best:
                position.best = result
                self._network.save(self._best)

    def _save(self) -> None:
        state = {
            "position": asdict(self._position),
            "weights": self._network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
        }
        save_whole(state, self._checkpoint)

    def _resume(self) -> None:
        if self._checkpoint.exists():
            state = torch.load(self._checkpoint, map_location="cpu")
            self._position = _Position(**state["position"])
            self._network.load_state_dict(state["weights"])
            for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
                optimizer.load_state_dict(saved)


def _optimizers(network: Network, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """The embeddings have sparse gradients: a dense update of them would take a fifth of each step."""
    learning = {name: p for name, p in network.named_parameters() if p.requires_grad}
    words = learning.pop("encoder.words.weight", None)
    groups = [
        {"params": [p for name, p in learning.items() if name.startswith("encoder.") == inside], "peak": rate}
        for inside, rate in ((True, schedule.encoder_rate), (False, schedule.head_rate))
    ]
    dense = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    if words is None:
        return [dense]
    return [dense, torch.optim.SparseAdam([{"params": [words], "peak": schedule.encoder_rate}])]
