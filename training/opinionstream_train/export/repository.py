"""Writes a network as a model repository, and reads one back for fine-tuning."""

import io
import warnings
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import msgspec
from torch import Tensor, nn
from torch.jit._script import script  # torch 2.16 no longer names these in torch.jit
from torch.jit._serialization import load, save

from opinionstream.analysis.repository import ENSEMBLE, FORMAT, Manifest, fingerprint, graph_file
from opinionstream.analysis.tokens import Tokenizer
from opinionstream.errors import SettingsError
from opinionstream_train.export.configs import configs
from opinionstream_train.export.graphs import ServedEncoder, ServedHead, stored_form
from opinionstream_train.networks.network import Design, Network


def check_target(folder: Path) -> None:
    """Call it before the training whose result would have nowhere to go."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"Cannot write to {folder} ({error.strerror}). Check --out.") from error
    if any(folder.iterdir()) and not (folder / "design.json").exists():
        raise SettingsError(f"{folder} holds files that are not a model repository. Give --out a folder of its own.")


def write_repository(network: Network, folder: Path) -> None:
    network = network.cpu().eval()
    if not (network.aifi and network.ntn):
        raise SettingsError("Only a network with both AIFI and NTN can be served. This recipe trains one of them.")
    encoder, design = stored_form(network.encoder), msgspec.json.format(msgspec.json.encode(network.design))
    tensors = (tensor for part in (encoder, network.aifi, network.ntn) for tensor in part.state_dict().values())
    weights, tokenizer = fingerprint(design + b"".join(t.numpy().tobytes() for t in tensors)), network.tokenizer
    graphs = {
        "encoder": ServedEncoder(encoder, weights, tokenizer.fingerprint),
        "aifi": ServedHead(network.aifi, weights),
        "ntn": ServedHead(network.ntn, weights),
    }
    manifest = Manifest(FORMAT, f"{weights:014x}", f"{tokenizer.fingerprint:014x}")
    files = {
        folder / "design.json": design + b"\n",
        **{graph_file(folder, model): _compiled(graph) for model, graph in graphs.items()},
        **{
            folder / model / "config.pbtxt": text.encode()
            for model, text in configs(network.design.shape.width).items()
        },
        folder
        / ENSEMBLE
        / "1"
        / "README": b"Triton needs a version folder for an ensemble, and git needs a file in it.\n",
        folder / "tokenizer.json": tokenizer.definition.encode(),
        folder / "manifest.json": msgspec.json.encode(manifest) + b"\n",
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.part")  # a Triton that polls the folder must not see half a file
        partial.write_bytes(content)
        partial.replace(path)


def read_repository(folder: Path) -> Network:
    try:
        network = Network(
            msgspec.json.decode((folder / "design.json").read_bytes(), type=Design), Tokenizer.load(folder)
        )
        with warnings.catch_warnings(action="ignore"):
            saved = {model: load(graph_file(folder, model), "cpu").state_dict() for model in ("encoder", "aifi", "ntn")}
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingsError(f"Cannot load {folder} ({str(error).splitlines()[0]}). Check --models.") from error
    weights: dict[str, Tensor] = {
        f"{model}.{name.partition('.')[2]}": tensor for model, state in saved.items() for name, tensor in state.items()
    }
    for layer in [name.removesuffix("levels") for name in weights if name.endswith(".levels")]:
        weights[f"{layer}weight"] = weights[f"{layer}levels"] * weights[f"{layer}scale"][:, None]
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network.eval()


def _compiled(graph: nn.Module) -> bytes:
    """The TorchScript archive without its debug records, which hold the paths of the machine that made it."""
    whole, stripped = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated, and is what Triton reads
        save(script(graph.eval()), whole)
    with ZipFile(whole) as source, ZipFile(stripped, "w") as target:
        for entry in source.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                target.writestr(ZipInfo(entry.filename), source.read(entry))
    return stripped.getvalue()
