import pytest
import tokenizers
import torch
import transformers

from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.tokens import Tokenizer
from opinionstream_train.batches import group, make_batch
from opinionstream_train.data.examples import CERTAIN, Example, Mention
from opinionstream_train.networks.aifi import Aifi, AifiSettings
from opinionstream_train.networks.encoder import Encoder, EncoderShape, pretrained
from opinionstream_train.networks.network import Design, Network
from opinionstream_train.networks.ntn import NtnSettings, TensorLayer

TOKENIZER = Tokenizer.load(find_repository(None))
EXAMPLES = [
    Example("Good battery life, bad keys", (Mention(5, 17, CERTAIN["positive"]), Mention(23, 27, CERTAIN["negative"]))),
    Example("It came today", (), CERTAIN["neutral"], 0.0),
    Example("Love it", None, CERTAIN["positive"], 1.0),
]


def small_network(**aifi):
    torch.manual_seed(0)
    design = Design(EncoderShape(33000, 16, 1, 2, 32, 1e-12), AifiSettings(width=8, **aifi), NtnSettings(8, 8, 4))
    return Network(design, TOKENIZER).eval()


def losses(network, examples=EXAMPLES):
    [rows] = group(examples, TOKENIZER, 1000)
    batch = make_batch(rows, network.device)
    hidden, mask = network.encode(batch.tokens)
    return network.aifi.losses(hidden, mask, batch.aifi) | network.ntn.losses(hidden, mask, batch.ntn)


def taught_by(loss):
    network = small_network()
    losses(network)[loss].backward()
    return {".".join(n.split(".")[:2]) for n, p in network.named_parameters() if p.grad is not None}


@pytest.mark.parametrize(("kind", "padding"), [("Bert", 0), ("Roberta", 1)])
def test_the_encoder_equals_that_of_transformers(tmp_path, kind, padding):
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.5,
    )
    theirs = getattr(transformers, f"{kind}Model")(config).eval()
    theirs.save_pretrained(tmp_path)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0}, "a"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path)
    shape, weights, _ = pretrained(str(tmp_path))
    ours = Encoder(shape).eval()
    ours.load_state_dict(weights)
    tokens = torch.tensor([[5, 6, 7, 8, 9], [5, 20, 9, 0, 0]])
    hidden, mask = ours(tokens)
    expected = theirs(tokens.masked_fill(~mask, padding), attention_mask=mask).last_hidden_state
    torch.testing.assert_close(hidden[mask], expected[mask], atol=1e-4, rtol=0)


def test_the_gradient_is_cut_off_on_both_sides_of_the_correlation_network():
    assert taught_by("correlation") == {"aifi.correlation"}
    assert "aifi.correlation" not in taught_by("contrast")
    assert {"aifi.experts", "aifi.gates"} <= taught_by("contrast")


def test_the_tensor_layer_lets_each_task_teach_the_others_branch():
    assert {"ntn.tensor_layer", "ntn.subjectivity_branch", "ntn.polarity_branch", "ntn.lstm"} <= taught_by("polarity")
    assert "ntn.subjectivity" not in taught_by("polarity")


def test_the_temperature_falls_from_its_maximum_to_its_minimum_as_polar_aspects_are_expected():
    temperatures = Aifi(4, AifiSettings()).temperatures(100 * torch.eye(3))
    assert temperatures.tolist() == pytest.approx([1.0, 0.525, 0.05])


def test_the_tensor_layer_is_the_papers_bilinear_form():
    layer, (a, b) = TensorLayer(3, 2), torch.randn(2, 1, 3)
    bilinear = torch.stack([a @ layer.t[:, k].view(3, 3) @ b.T for k in range(2)], -1)[0]
    torch.testing.assert_close(layer(a, b), torch.tanh(bilinear + torch.cat([a, b], 1) @ layer.w + layer.b))


def test_a_missing_label_costs_nothing():
    network = small_network()
    assert not any(losses(network, [Example("No labels here")]).values())
    assert losses(network)["boundary"].item() == pytest.approx(losses(network, EXAMPLES[:2])["boundary"].item())


def test_spans_that_were_learnt_are_decoded_apart_and_with_their_own_sentiments():
    network = small_network()
    network.encoder.words.sparse = False
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(60):
        sum(losses(network).values()).backward()
        optimizer.step()
        optimizer.zero_grad()
    [answer] = network.aifi(*network.encode(torch.tensor(TOKENIZER.encode([EXAMPLES[0].text]))))
    assert {first: row[:2] for first, row in enumerate(answer.tolist()) if row[0]} == {2: [2, 2], 6: [1, 0]}


def test_a_frozen_encoders_remembered_states_equal_fresh_ones():
    network = small_network().requires_grad_(False)
    fresh = losses(network)
    network.memory = {}
    with network.mixed_precision():
        losses(network, EXAMPLES[1:])
    torch.testing.assert_close(losses(network), fresh, atol=0.02, rtol=0.02)
    assert len(network.memory) == 3
