"""A model repository on disk, and the stamp that says which weights gave an answer."""

from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import msgspec

from opinionstream.analysis.settings import PRECISIONS
from opinionstream.errors import SettingsError

FORMAT = 1  # of the repository: its files, and the tensors that its graphs take and give
TEXT_HANDLING = 1  # raise it whenever splitting, windows, decoding, lemmas or the language check change a finding
ENSEMBLE = "opinions"


class Manifest(msgspec.Struct):
    format: int
    weights: str  # the fingerprints in hexadecimal, for people; programs read them from each answer
    tokenizer: str


class Stamp(NamedTuple):
    """Comes with every answer."""

    weights: int
    tokenizer: int
    precision: int

    @property
    def version(self) -> str:
        """The `model` field of events."""
        digest = blake2b(repr((*self, TEXT_HANDLING)).encode(), digest_size=6).hexdigest()
        return f"{digest}-{PRECISIONS[self.precision]}"


def fingerprint(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=7).digest())  # 7 bytes fit a signed 64-bit tensor


def find_repository(models: Path | None) -> Path:
    """The folder that `--models` names, or else the shipped one: inside the wheel, or at the top of a checkout."""
    if models is None:
        package = Path(__file__).parents[1]
        models = package / "model_repo" if (package / "model_repo").is_dir() else package.parents[1] / "model_repo"
    try:
        manifest = msgspec.json.decode((models / "manifest.json").read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise SettingsError(f"{models} is not a model repository ({error}). Check --models.") from error
    if manifest.format != FORMAT:
        raise SettingsError(f"{models} has format {manifest.format} and this release reads {FORMAT}. Check --models.")
    return models


def graph_file(repository: Path, model: str) -> Path:
    return repository / model / "1" / "model.pt"
