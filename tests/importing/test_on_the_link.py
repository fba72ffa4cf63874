"""An imported network is the one that runs, wherever a model of its role is taken."""

import functools

import numpy as np
import pytest
import torch
from torch import nn

import neuralphy
from neuralphy import blocks, channels, evaluate
from neuralphy.errors import InputError
from neuralphy.importing import NetworkWarning
from neuralphy.link import Receiver, Transmitter
from neuralphy.models import resolve
from neuralphy.ofdm import FrameFormat
from neuralphy.train.export import seeded
from support import commands
from support.flowgraphs import through
from support.networks import ExactDemapper, ExactReceiver, Formula

pytestmark = pytest.mark.filterwarnings("ignore::neuralphy.importing.NetworkWarning")
PAYLOADS = [np.random.default_rng(size).bytes(size) for size in (30, 300, 300, 77)]


@functools.cache
def network(role, sign=1, antennas=1):
    if role == "estimator":
        return neuralphy.from_torch(Formula(lambda f, ls, n0: ls if sign > 0 else ls.flip(1)), role)
    kind, options = ExactDemapper, {}
    if role == "receiver":
        kind, options = ExactReceiver, {"antennas": antennas}
    model = neuralphy.from_torch(kind(spoil=lambda x: sign * x), role, modem="qam-16", **options)
    return resolve(model.to_bytes(), "modem")


def delivered(modem, code, antennas=1, **settings):
    bursts = Transmitter(FrameFormat(modem="qam-16", code=code)).bursts(PAYLOADS)
    sent = np.concatenate([np.pad(burst, 300) for burst in bursts])
    noise = channels.AWGN(1e-3 * np.mean(np.abs(bursts[0]) ** 2))
    heard = [noise(channels.Taps([1, 0, 0, 0.6j])(sent, 0), k) for k in range(antennas)]
    receiver = Receiver(FrameFormat(modem=modem, code=code), antennas=antennas, **settings)
    return [packet.payload for packet in receiver.process(np.squeeze(heard))]


@pytest.mark.parametrize("code", ["none", "1/2", "ldpc-1/2"])
@pytest.mark.parametrize("role", ["demapper", "receiver"])
def test_a_right_network_delivers_and_a_wrong_one_is_not_replaced(role, code):
    assert delivered(network(role), code) == PAYLOADS
    assert delivered(network(role, -1), code) == []


@pytest.mark.parametrize("code", ["none", "1/2", "ldpc-1/2"])
def test_an_imported_estimator_is_the_one_that_runs(code):
    assert delivered("qam-16", code, estimator=network("estimator")) == PAYLOADS
    assert delivered("qam-16", code, estimator=network("estimator", -1)) == []


def test_a_sweep_equalises_fades_for_an_imported_demapper():
    modems = neuralphy.from_torch(ExactDemapper(), modem="qam-16"), "qam-16"
    trials = [evaluate.ModemTrial(modem, "rayleigh", "ber") for modem in modems]
    ours, built_in = evaluate.sweep(trials, 15, errors=2000, jobs=1)
    assert ours.value == pytest.approx(built_in.value, rel=0.15)


def test_the_commands_take_a_receiver(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network("receiver").save("right.safetensors")
    network("receiver", -1).save("wrong.safetensors")
    (tmp_path / "sent").write_bytes(PAYLOADS[1])
    assert commands.neuralphy("show", "right.safetensors").code == 0
    assert commands.neuralphy("tx", "sent", "--modem", "qam-16", "--to", "air.cf32").code == 0
    for name, code in ("wrong", 1), ("right", 0):
        words = "rx", name, "--from", "air.cf32", "--modem", f"{name}.safetensors"
        assert commands.neuralphy(*words).code == code
    assert (tmp_path / "right").read_bytes() == PAYLOADS[1]


@pytest.mark.parametrize("antennas", [1, 2])
def test_a_textbook_receiver_measures_as_ours_does(antennas):
    model = network("receiver", antennas=antennas)
    assert model.quality["gmi"] == pytest.approx(model.quality["built_in_gmi"], abs=0.05)
    assert model.quality["gmi"] > 3
    assert not model.network.notes
    assert delivered(model, "ldpc-1/2", antennas) == PAYLOADS


def test_a_receivers_mistakes_are_reported():
    with pytest.warns(NetworkWarning, match="other sign"):
        neuralphy.from_torch(ExactReceiver("qpsk", torch.neg), "receiver", modem="qpsk")


def test_a_receiver_refuses_what_it_cannot_read():
    with pytest.raises(InputError, match="whole-frame receiver"):
        network("receiver").llr([1j], 1)
    with pytest.raises(InputError, match="antennas=1"):
        delivered(network("receiver"), "1/2", antennas=2)
    pooling = Formula(lambda f, cells, *_: cells[:, 0, ::2].repeat(1, 1, 1, 2))
    with pytest.raises(InputError, match=r"\(symbols, fft_len, bits\)"):
        neuralphy.from_torch(pooling, "receiver", modem="qam-16")


def test_layers_along_time_take_frames_of_any_length_and_nan_spoils_one_frame():
    class Temporal(nn.Module):
        def __init__(self):
            super().__init__()
            self.near = nn.Conv2d(4, 8, 3, padding=1)
            self.far = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
            self.last = nn.GRU(8, 2, batch_first=True)

        def forward(self, known, cells):
            x = self.near(torch.cat([cells[:, 0], known], -1).permute(0, 3, 1, 2))
            x = self.last(self.far(x.permute(0, 3, 2, 1).flatten(0, 1)))[0]
            return x.reshape(-1, 64, x.shape[1], 2).transpose(1, 2)

    with seeded(0):
        module, cells = Temporal().eval(), torch.randn(5, 1, 31, 64, dtype=torch.complex64)
    model = neuralphy.from_torch(module, "receiver", modem="qpsk")
    expected = module(*map(torch.view_as_real, (2 * cells[:, 0], cells))).detach().numpy()
    cells = cells.numpy()
    cells[1, 0, 7, 7], expected[1] = np.nan, 0
    found = model.frame_llrs(cells, 2 * cells[:, 0], cells, np.ones(5))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("role", ["demapper", "receiver"])
@pytest.mark.parametrize(("sign", "packets"), [(1, len(PAYLOADS)), (-1, 0)])
def test_ofdm_rx_runs_the_network_on_clean_uncoded_frames(role, sign, packets):
    bursts = Transmitter(FrameFormat(modem="qam-16")).bursts(PAYLOADS)
    block = blocks.ofdm_rx(modem=network(role, sign).to_gnuradio())
    through(np.pad(np.concatenate(bursts), 500), block, dtype=np.uint8)
    assert (block.counters.found, block.counters.delivered) == (len(PAYLOADS), packets)


def test_the_predistorter_block_streams_an_imported_network():
    module = Formula(lambda f, x: f[0](x.transpose(1, 2)).transpose(1, 2), nn.Conv1d(2, 2, 5, 1, 2))
    model, x = (
        neuralphy.from_torch(module, "predistorter"),
        np.exp(1j * np.arange(9000), dtype="c8"),
    )
    y, _ = through(x, blocks.predistorter(model), dtype=np.complex64)
    np.testing.assert_allclose(y, model.process(x), atol=1e-5)
