import pickle
import re
import warnings

import numpy as np
import pytest
import torch
from torch import nn

import neuralphy
from neuralphy import channels, train
from neuralphy.arrays import to_bits
from neuralphy.errors import InputError
from neuralphy.importing import NetworkWarning
from neuralphy.models import resolve
from neuralphy.modem import Constellation
from neuralphy.ofdm.grid import COMB16_64, PREAMBLE_64
from neuralphy.train.export import dense, seeded
from support.commands import python
from support.networks import ExactDemapper, Formula

RNG = np.random.default_rng(0)
QAM = neuralphy.load("qam-16")
Y = RNG.normal(size=(5000, 2)).astype(np.float32)
N0 = RNG.uniform(0.05, 0.5, 5000).astype(np.float32)

pytestmark = pytest.mark.filterwarnings("error::neuralphy.importing.NetworkWarning")


def imported(module, role="demapper", **options):
    """The model as a file gives it back, and the warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NetworkWarning)
        model = neuralphy.from_torch(module, role, **options)
    notes = [str(each.message) for each in caught]
    again = resolve(model.to_bytes(), model.kind.partition(".")[0])
    assert again.network.notes == notes
    assert (again.fingerprint(), again.quality) == (model.fingerprint(), model.quality)
    return again, " ".join(notes)


def test_the_textbook_demapper_equals_ours_and_is_measured_so():
    modem, notes = imported(ExactDemapper(), modem="qam-16")
    assert not notes
    np.testing.assert_allclose(modem.llr(Y, N0), QAM.llr(Y, N0), 1e-3, 1e-3)
    assert np.mean(modem.decide(Y) == QAM.decide(Y)) > 0.99
    assert modem.quality["gmi"] == pytest.approx(modem.quality["built_in_gmi"], abs=1e-3)
    assert modem.quality["gmi"] == pytest.approx(3.2, abs=0.1)
    assert modem.quality["symbols_a_second"] > 0
    assert modem.llr(np.empty(0, complex), 1).shape == (0, 4)
    assert (pickle.loads(pickle.dumps(modem)).llr(Y, N0) == modem.llr(Y, N0)).all()


def as_sequence(layers, y, n0):
    """Each of the three inputs as a step of 8 features."""
    return layers[0](torch.cat([y, n0], 1)[:, :, None])


def complex_distances(layers, y, n0):
    z = torch.view_as_complex(y)
    turned = z**2 * torch.exp(0.1j * z.abs())
    return (turned[:, None] - torch.complex(torch.arange(4.0), torch.ones(4))).abs() / n0


LAYERS = {
    "residual": lambda: Formula(
        lambda f, *x: f[2]((h := as_sequence(f, *x).transpose(1, 2)) + f[1](h)).mean(2),
        nn.Linear(1, 8),
        nn.Sequential(nn.Conv1d(8, 8, 3, padding=1), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout()),
        nn.Sequential(nn.GroupNorm(2, 8), nn.Conv1d(8, 4, 1)),
    ),
    "attention": lambda: Formula(
        lambda f, *x: f[1](as_sequence(f, *x))[:, 0, :4],
        nn.Linear(1, 8),
        nn.TransformerEncoderLayer(8, 2, 16, batch_first=True),
    ),
    "recurrent": lambda: Formula(
        lambda f, *x: f[2](f[1](as_sequence(f, *x))[0])[0][:, -1],
        nn.Linear(1, 8),
        nn.LSTM(8, 5, batch_first=True, bidirectional=True),
        nn.GRU(10, 4, batch_first=True),
    ),
    "complex": lambda: Formula(complex_distances),
}


@pytest.mark.parametrize("name", LAYERS)
def test_any_layers_give_torchs_outputs(name, capfd):
    with seeded(0):
        module = LAYERS[name]()
    modem, notes = imported(module, modem="qam-16")
    assert all(layer.training for layer in module.modules())
    expected = module.eval()(torch.tensor(Y), torch.tensor(N0[:, None])).detach()
    np.testing.assert_allclose(modem.llr(Y, N0), expected, 1e-3, 1e-4)
    assert "other rows" not in notes
    assert capfd.readouterr() == ("", "")


class Plain(nn.Linear):
    def forward(self, y, n0):
        return nn.functional.linear(y, self.weight) / n0


class WithDefaults(Plain):
    def forward(self, x, noise=1.0, gain=2.0):
        return gain * super().forward(x, noise)


class ByKeyword(Plain):
    def forward(self, y, verbose=False, *, n0):
        return super().forward(y, n0) * (not verbose)


POINTS, BITS = torch.tensor(QAM.points), torch.tensor(to_bits(np.arange(16), 4))


def scores(y, n0):
    return -((y[:, None] - POINTS.to(y.dtype)) ** 2).sum(2) / n0


def masked_sums(f, y, n0):
    each = scores(y, n0 / 50)[:, :, None].expand(-1, -1, 4)
    ones, zeros = (each.masked_fill(bit != BITS, -torch.inf).logsumexp(1) for bit in (1, 0))
    return ones - zeros


def plain_sums(f, y, n0):
    """It underflows in float32."""
    likelihoods = scores(y.double(), n0 / 5 + 0.03).exp()
    return (likelihoods @ BITS.double()).log() - (likelihoods @ (1 - BITS.double())).log()


STYLES = {
    "defaults": lambda: WithDefaults(2, 4),
    "keyword": lambda: ByKeyword(2, 4),
    "traced": lambda: torch.jit.trace(Plain(2, 4), (torch.ones(3, 2), torch.ones(3, 1))),
    "len": lambda: Formula(lambda f, y, n0: f[0](y, n0).view(len(y), 4), Plain(2, 4)),
    "squeeze": lambda: Formula(lambda f, y, n0: f[0](y, n0)[:, None].squeeze(), Plain(2, 4)),
    "masked sums": lambda: Formula(masked_sums),
    "float64 sums": lambda: Formula(plain_sums),
    "float64 constants": lambda: Formula(lambda f, y, n0: y @ POINTS[:4].T / n0),
    "float64 convolutions": lambda: LAYERS["residual"]().double(),
    "float64 recurrence": lambda: LAYERS["recurrent"]().double(),
}


@pytest.mark.filterwarnings("ignore:`torch.jit.trace")
@pytest.mark.parametrize("name", STYLES)
def test_a_module_in_any_style_gives_torchs_outputs(name):
    with seeded(0):
        module = STYLES[name]()
    modem, _ = imported(module, modem="qam-16")
    y, n0 = (torch.tensor(x if "64" not in name else x.astype(float)) for x in (Y, N0[:, None]))
    expected = module(y, n0=n0) if name == "keyword" else module.eval()(y, n0)
    for rows in 1, len(Y):
        np.testing.assert_allclose(
            modem.llr(Y[:rows], N0[:rows]), expected.detach()[:rows], 1e-3, 1e-3
        )


@pytest.mark.parametrize(
    ("spoil", "reported"),
    [
        (lambda llrs: -llrs, ["other sign"]),
        (lambda llrs: llrs * torch.tensor([1, -1, 1, -1]), ["Bits [1, 3] have the other sign"]),
        (lambda llrs: llrs.flip(1), ["another bit order"]),
        (lambda llrs: llrs / 2, ["another scale"]),
        (lambda llrs: -7 * llrs.roll(1, 1), ["other sign", "another bit order", "another scale"]),
    ],
)
def test_a_mistake_is_reported_and_only_the_named_options_mend_it(spoil, reported):
    module, right = ExactDemapper(spoil=spoil), QAM.llr(Y, N0)
    modem, notes = imported(module, modem="qam-16")
    np.testing.assert_allclose(modem.llr(Y, N0), spoil(torch.tensor(right)), 1e-3, 1e-2)
    assert all(phrase in notes for phrase in reported)
    assert notes.count("Import with") == len(reported)
    options = {name: eval(value) for name, value in re.findall(r"with (\w+)=(.*?) to", notes)}
    mended, notes = imported(module, modem="qam-16", **options)
    assert not notes
    np.testing.assert_allclose(mended.llr(Y, N0), right, 0.1, 1e-2)
    assert np.mean(mended.decide(Y) == QAM.decide(Y)) > 0.99


@pytest.mark.parametrize(
    ("spoil", "reported"),
    [
        (torch.sigmoid, "probabilities"),
        (lambda llrs: llrs + 0 * (9 - llrs).sqrt(), "NaN or infinity for some"),
        (lambda llrs: 0 * llrs - 1, "untrained"),
        (lambda llrs: llrs + 0.1 * llrs.mean(0), "other rows"),
    ],
)
def test_other_mistakes_are_reported(spoil, reported):
    assert reported in imported(ExactDemapper(spoil=spoil), modem="qam-16")[1]


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        (nn.Linear(2, 5), {}, r"shape \(5,\), not \(4,\), an LLR a bit, or \(16,\)"),
        (nn.Linear(3, 4), {}, r"fails on y \(3, 2\)"),
        (Formula(lambda f, y, n0: y.repeat(1, 2).T), {}, "a row for each row"),
        (Formula(lambda f, y, n0: y.repeat(1, 2) / 0), {}, "NaN or infinity"),
        (Formula(lambda f, y, n0: y.argmax(1)), {}, "real floats"),
        (Formula(lambda f, y, n0: y.repeat(1, 2) + torch.randn(4)), {}, "differs from torch"),
        (Formula(lambda f, y, n0: y.repeat(1, 2) * (1 if n0.max() < 1 else 2)), {}, "branch in"),
        ("network.pt", {}, "torch.onnx.export"),
        (np.tanh, {}, "must be a torch.nn.Module"),
        (nn.Linear(2, 4), {"role": "decoder"}, "role must be one of"),
        (nn.Linear(2, 4), {"grid": 1}, "no option grid"),
        (nn.Linear(2, 4), {"bit_order": [0, 1, 1, 2]}, "bit_order must be"),
        (nn.Linear(2, 4), {"llr_scale": [1, 2]}, "llr_scale must be"),
    ],
)
def test_a_misfit_names_its_cause(module, options, cause):
    with pytest.raises(InputError, match=cause):
        neuralphy.from_torch(module, modem="qam-16", **options)


def test_nan_spoils_only_its_own_symbol():
    module = ExactDemapper(spoil=lambda llrs: llrs + 0 * (1e4 - llrs.abs().sum(1, True)).sqrt())
    modem, y = imported(module, modem="qam-16")[0], [[np.inf, 0], [0.5, 0.5], [999, 0], [0, np.nan]]
    assert modem.llr(y, 0.1).any(axis=1).tolist() == [False, True, False, False]
    assert modem.decide(y)[[0, 3]].tolist() == [0, 0]


def test_an_imported_model_runs_without_torch(tmp_path):
    imported(ExactDemapper(), modem="qam-16")[0].save(path := tmp_path / "own.safetensors")
    code = "import sys, neuralphy; neuralphy.load(sys.argv[1]).llr([1j], 1); print(*sys.modules)"
    assert "torch" not in python("-c", code, path).out.split()


@pytest.mark.parametrize("form", ["one-hot", "labels", "bits"])
def test_an_autoencoders_two_halves_make_one_modem(form):
    with seeded(0):
        encoder, messages = {
            "one-hot": (dense([8, 8, 3]), torch.eye(8)),
            "labels": (nn.Embedding(8, 3), torch.arange(8)),
            "bits": (nn.Linear(3, 3), torch.cartesian_prod(*[torch.arange(2.0)] * 3)),
        }[form]
    points = encoder(messages).detach()
    decoder = Formula(lambda f, y, n0: -((y[:, None] - points) ** 2).sum(2) / n0)
    options = {"m": 8} if form == "bits" else {}
    modem, _ = imported(decoder, "autoencoder", encoder=encoder, **options)
    nearest, y, priors = Constellation(points), *RNG.normal(size=(2, 200, 3))
    np.testing.assert_allclose(modem.points, points)
    assert (modem.decide(y) == nearest.decide(y)).all()
    found, expected = (each.llr(y, 0.5, priors=priors) for each in (modem, nearest))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_an_estimator_takes_any_gain_and_is_measured_beside_ours():
    model, notes = imported(Formula(lambda f, ls, n0: ls * (1 - n0[:, :, None])), "estimator")
    ls = PREAMBLE_64.spread(1e3 * np.exp(2j * np.pi * RNG.random((300, 52))))
    np.testing.assert_allclose(model.estimate(ls, 2e5), 0.8 * ls, atol=0.01)
    assert not notes
    figures = [model.quality[f"{k}nmse_db_at_snr_0"] for k in ("built_in_", "", "least_squares_")]
    assert figures == sorted(figures)


@pytest.mark.parametrize(
    ("function", "reported"),
    [(lambda ls: ls.flip(2), "I and Q swapped"), (lambda ls: 2 * ls, "another scale")],
)
def test_an_estimators_mistakes_are_reported(function, reported):
    assert reported in imported(Formula(lambda f, ls, n0: function(ls)), "estimator")[1]


def test_a_predistorters_memory_is_measured_and_its_pieces_join():
    with seeded(0):
        module = Formula(
            lambda f, x: x + 0.02 * f[1](f[0](x.transpose(1, 2)).tanh()).transpose(1, 2),
            nn.Conv1d(2, 6, 5, padding="same"),
            nn.Conv1d(6, 2, 3, padding=3, dilation=3),
        )
    model, notes = imported(module, "predistorter")
    x = RNG.normal(size=(2, 9000, 2)).astype(np.float32)
    expected = module(torch.tensor(np.pad(x, ((0, 0), (9, 9), (0, 0))))).detach().numpy()[:, 9:-9]
    assert (model.memory, notes) == (5, "")
    np.testing.assert_allclose(model.process(x @ [1, 1j]), expected @ [1, 1j], atol=1e-5)
    assert model.process([]).shape == (0,)


def test_a_predistorter_is_measured_ahead_of_its_amplifier():
    inverse = Formula(lambda f, x: x * (1 - (x * x).sum(2, True) ** 2) ** -0.25)
    quality = imported(inverse, "predistorter", amplifier="rapp")[0].quality
    assert quality["nmse_db"] < -100 < -45 < quality["amplifier_alone_nmse_db"]
    late = Formula(lambda f, x: nn.functional.pad(x, (0, 0, 2, 0))[:, :-2])
    assert "2 samples late" in imported(late, "predistorter")[1]


@pytest.mark.parametrize("outputs", [3, 8], ids=["llrs", "scores"])
def test_the_autoencoder_trains_a_users_decoder(outputs):
    with seeded(0):
        layers = nn.Sequential(
            nn.Linear(2, 32), nn.LayerNorm(32), nn.SiLU(), nn.Linear(32, outputs)
        )
    module = Formula(lambda f, y, n0: f[0](y) / n0.sqrt(), layers)
    modem = train.autoencoder(8, channel="rotation(90)", snr_db=14, decoder=module, steps=50)
    labels = np.arange(8000) % 8
    y = channels.AWGN(0.04)(1j * modem.modulate(labels), 0)
    assert modem.for_carriers
    assert np.mean(modem.decide(y) != labels) < 0.03
    assert modem.quality["gmi"] > 2.8


def test_the_estimators_trainer_takes_a_users_module():
    with seeded(0):
        module = nn.Sequential(nn.Flatten(), nn.Linear(128, 128), nn.Unflatten(1, (64, 2)))
    model = train.estimator(COMB16_64, steps=300, network=module)
    assert model.kind == "estimator.imported"
    assert model.quality["nmse_db_at_snr_10"] < model.quality["least_squares_nmse_db_at_snr_10"] - 1
