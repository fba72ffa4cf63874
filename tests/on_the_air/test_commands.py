import re
from pathlib import Path

import numpy as np
import pytest
import sigmf

from neuralphy import channels
from neuralphy.channels.noise import complex_normal
from neuralphy.models.cascade import Branch, Cascade
from neuralphy.modem import qam
from neuralphy.radio.recorder import sigmf_recording
from neuralphy.radio.stream import Chunk
from neuralphy.single_carrier.predistortion import CascadePredistorter, TrainedTransmitter
from support.commands import neuralphy


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("name", "sending", "receiving"),
    [
        ("a.sigmf-meta", [], []),
        ("a.b.sigmf-data", ["--datatype", "ci16_le", "--code", "none"], []),
        ("a.cf32", ["--modem", "qam-64", "--code", "3/4"], ["--modem", "qam-64"]),
        ("a.sc16", ["--packet-size", 5000], []),
        ("a.dat", ["--datatype", "ci16_le", "--repeat", 2], ["--datatype", "ci16_le"]),
        ("a.cu8", ["--code", "1/2"], []),
        ("a.dat", ["--datatype", "cu8"], ["--datatype", "cu8"]),
        ("a.WAV", [], []),
        ("./pluto", [], []),
        ("a.sigmf-meta", ["--waveform", "single-carrier"], ["--waveform", "single-carrier"]),
    ],
)
def test_a_file_crosses_a_recording(sent, name, sending, receiving):
    assert neuralphy("tx", "sent", "--to", name, *sending).code == 0
    result = neuralphy("rx", "got", "--from", name, *receiving)
    assert result.code == 0, result.err
    assert Path("got").read_bytes() == sent
    assert "SNR" in result.err


def test_a_recording_is_valid_sigmf_with_a_mark_on_each_frame(sent):
    neuralphy("tx", "sent", "--to", "a.sigmf-meta", "--rate", 2e6, "--frequency", 9e8)
    assert neuralphy("rx", "--from", "a", "--record", "b").code == 0
    first, second = (sigmf.sigmffile.fromfile(name) for name in "ab")
    first.validate()
    second.validate()
    samples = second.read_samples()
    assert np.array_equal(samples, first.read_samples())
    assert second.get_global_field("core:sample_rate") == 2e6
    assert second.get_captures()[0]["core:frequency"] == 9e8
    marked = np.zeros(len(samples), bool)
    for mark in second.get_annotations():
        marked[mark["core:sample_start"] :][: mark["core:sample_count"]] = True
    assert len(second.get_annotations()) == 14
    assert not samples[~marked].any()
    assert np.count_nonzero(samples[marked]) > 0.99 * marked.sum()


def test_an_incomplete_file_is_named_and_not_written(sent, burst):
    burst[31_000:40_000] = 0
    burst.tofile("a.cf32")
    result = neuralphy("rx", "got", "--from", "a.cf32", "--record", "b")
    assert result.code == 1
    assert result.err.endswith("8,992 of 10,000 bytes arrived. Missing bytes: 2016 to 3023")
    assert files() == ["a.cf32", "b.sigmf-data", "b.sigmf-meta", "sent"]
    marks = sigmf.sigmffile.fromfile("b").get_annotations()
    assert [mark["core:label"] for mark in marks[1:4]] == ["frame 1", "failed frame 2", "frame 3"]
    assert neuralphy("rx", "got", "--from", "a.cf32", "--keep-partial").code == 1
    assert Path("got").read_bytes() == sent[:2016] + bytes(1008) + sent[3024:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tx sent", "Missing option '--to'"),
        ("tx sent --to usrp", "needs --frequency"),
        ("tx sent --to b.cf32 --gain 30", "are for a USRP"),
        ("tx sent --to tcp://*:5555", "127.0.0.1 alone"),
        ("tx sent --to b.cf32 --packet-size 70000", "1 to 65,535"),
        ("tx sent --to b.cf32 --packet-size 20", "at least 48"),
        ("tx sent --to b.cf32 --rate nan", "finite"),
        ("tx sent --to a.sigmf-meta", "already exists"),
        ("tx sent --to sent --force", "would replace the file"),
        ("tx sent --to pluto", "soapy:driver=plutosdr"),
        ("tx sent --to HackRF-One", "soapy:driver=hackrf"),
        ("tx sent --to b210", "usrp:ARGUMENTS"),
        ("tx sent --to 192.168.10.2", "usrp:ARGUMENTS"),
        ("tx sent --to ip:pluto.local", "looks like a radio"),
        ("tx sent --to driver=lime", "soapy:driver=NAME"),
        ("tx sent --to localhost:5555", "zmq:PORT"),
        ("tx sent --to x.npy", "format that is not written"),
        ("tx sent --to x.CSV", "format that is not written"),
        ("tx sent --to x.cf32.gz", "format that is not written"),
        ("tx sent --to x.sigmf.xz", "would be an archive"),
        ("tx sent --to x.cs16 --datatype cf32_le", "stands for ci16_le"),
        ("tx sent --to b.cf32 --rolloff 0.3", "need --waveform single-carrier"),
        ("tx sent --to b.cf32 --waveform wifi --code 1/2", "--data-rate"),
        ("tx sent --to b.cf32 --waveform wifi --data-rate 7", "are 6, 9, 12"),
        ("rx b.pcap --from a --waveform wifi --rate 25e6", "--source-rate"),
        ("rx b.pcapng --from a --waveform wifi", "name it b.pcap"),
        ("rx b.pcap --from a --waveform wifi", "expects waveform wifi"),
        ("rx got --from rtlsdr", "soapy:driver=rtlsdr"),
        ("rx got --from a --record -", "cannot go to standard output"),
        ("rx got --from a --datatype cu8", "says that it holds cf32_le"),
        ("rx got --from a --antennas 2", "have 1 channel"),
        ("rx got --from a --antennas 9", "from 1 to 8"),
        ("rx got --from a --rate 1", "at most 4,096"),
        ("rx got --from a --source-frequency 9e8 --frequency 901e6", "leaves out --frequency"),
        ("tx nothing --to b.cf32", "No such file"),
        ("rx sent --from a", "already exists"),
        ("rx a.sigmf-data --from a --force", "given twice"),
        ("rx got --from a --record a --force", "given twice"),
        ("rx got --from a --modem qam-16", "sent with qpsk"),
        ("rx got --from sent", "no frame was found"),
        ("rx got --from b.cf32", "b.cf32 is missing"),
        ("rx got --from b.sigmf-data", "b.sigmf-meta is missing"),
        ("rx got --from usrp", "needs --frequency"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(sent, arguments, message):
    neuralphy("tx", "sent", "--to", "a.sigmf-meta")
    result = neuralphy(*arguments.split())
    assert result.code != 0
    assert message in result.err
    assert files() == ["a.sigmf-data", "a.sigmf-meta", "sent"]


def test_keep_partial_puts_a_files_end_in_its_place(sent, burst):
    burst[len(burst) * 6 // 10 :].tofile("a.cf32")
    assert neuralphy("rx", "got", "--from", "a.cf32", "--keep-partial").code == 1
    got = Path("got").read_bytes()
    assert (got[:6000], got[7056:]) == (bytes(6000), sent[7056:])


def test_a_trained_transmitter_brings_its_waveform(sent):
    predistorter = CascadePredistorter(Cascade([[Branch([0.3])]]), peak=1)
    TrainedTransmitter(qam(16).points, predistorter, 3, 0.35, "ldpc-3/4").save("t.safetensors")
    modem = "--modem", "t.safetensors"
    assert neuralphy("tx", "sent", "--to", "a.sigmf-meta", *modem).code == 0
    description = sigmf.sigmffile.fromfile("a").get_global_field("core:description")
    assert re.search("waveform single-carrier, .* code ldpc-3/4", description)
    assert neuralphy("rx", "got", "--from", "a", *modem).code == 0
    assert Path("got").read_bytes() == sent
    assert "leave --waveform" in neuralphy("rx", "--from", "a", *modem, "--waveform", "ofdm").err


@pytest.mark.parametrize(
    ("channel", "snr_db"),
    [("carrier_offset(0.002)", 1.5), ("multipath(doppler=2.5e-4), carrier_offset(0.002)", 12)],
    ids=["link C", "110 km/h"],
)
def test_the_defaults_move_a_file_through_a_hard_channel(sent, channel, snr_db):
    Path("sent").write_bytes(sent * 4)
    neuralphy("tx", "sent", "--to", "a.cf32")
    x = np.fromfile("a.cf32", np.complex64)
    noise = x[x != 0].var() * 10 ** (-snr_db / 10)
    channels.parse(f"{channel}, awgn({noise:.6f})")(x, 0).astype(np.complex64).tofile("a.cf32")
    result = neuralphy("rx", "got", "--from", "a.cf32")
    assert result.code == 0, result.err
    assert Path("got").read_bytes() == sent * 4


def test_each_of_a_recordings_channels_is_an_antenna(sent, burst):
    # Each antenna is deaf to half of the frames.
    half = np.arange(len(burst)) < np.flatnonzero(burst == 0)[800]
    noise = 0.01 * complex_normal(np.random.default_rng(0), (2, len(burst)))
    with sigmf_recording(Path("a"), "two antennas", antennas=2) as recorder:
        recorder.write(Chunk(np.stack([burst * half, 1j * burst * ~half]) + noise))
    assert neuralphy("rx", "got", "--from", "a", "--record", "b").code == 0
    assert Path("got").read_bytes() == sent
    assert np.array_equal(*(sigmf.sigmffile.fromfile(name).read_samples() for name in "ab"))
    assert "incomplete" in neuralphy("rx", "other", "--from", "a", "--antennas", 1).err
