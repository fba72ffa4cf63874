import copy

import numpy as np
import pytest
from gnuradio import gr

import neuralphy
from neuralphy import channels, single_carrier
from neuralphy.blocks import ofdm_rx, single_carrier_rx
from neuralphy.ofdm import FrameFormat, Receiver, Transmitter
from neuralphy.radio.recorder import sigmf_recording
from neuralphy.radio.stream import Chunk
from support import commands, flowgraphs


def frames(count, noise, warp="iq_imbalance(0, 0)", taps=(1,)):
    """Frames from a transmitter whose mapper puts the points of 16-QAM through `warp`."""
    frame, rng = FrameFormat(modem="qam-16", code="1/2"), np.random.default_rng(0)
    transmitter = Transmitter(frame)
    transmitter.mode = copy.copy(frame.mode)
    transmitter.mode.points = channels.parse(warp)(frame.mode.points, rng)
    bursts = transmitter.bursts(rng.bytes(150) for _ in range(count))
    samples = np.convolve(np.concatenate([np.pad(burst, 100) for burst in bursts]), taps)
    return channels.AWGN(noise)(samples.astype(np.complex64), rng)


def warped(count):
    return frames(count, 1e-3, "iq_imbalance(2.5, 15)")


def record(samples, folder, datatype="cf32_le"):
    with sigmf_recording(folder / "air", "test", datatype) as recorder:
        recorder.write(Chunk(samples))
    return folder / "air.sigmf-meta"


def train(kind, recording, *options):
    output = recording.with_name("model.safetensors")
    arguments = "--recording", recording, "--modem", "qam-16", "-o", output, *options
    return commands.neuralphy("train", kind, *arguments), output


@pytest.mark.parametrize("method", ["gaussian", "elm"])
def test_ofdm_rx_learns_from_its_packets_and_saves_at_the_stop(method, tmp_path):
    path = tmp_path / "learned.safetensors"
    block = ofdm_rx(modem="qam-16", adapt=method, save_path=path)
    flowgraph = gr.top_block()
    flowgraph.connect(flowgraphs.source(warped(20)), block)
    flowgraphs.run(flowgraph)
    learned = neuralphy.load(path)
    assert learned.fingerprint() == block.receiver.demapper.fingerprint()
    receiver = Receiver(FrameFormat(modem=learned), keep_symbols=True)
    assert receiver.demapper is learned
    packets = receiver.process(warped(30))[20:]
    errors = [
        np.mean([modem.decide(packet.symbols) != packet.labels for packet in packets])
        for modem in (learned, block.format.modem)
    ]
    assert len(packets) == 10
    assert errors[0] < 0.5 * errors[1]


def test_single_carrier_rx_learns_a_fault_that_acts_on_the_samples(tmp_path):
    def air(modem, noise):
        format, rng = single_carrier.FrameFormat(modem, "ldpc-3/4"), np.random.default_rng(0)
        sent = np.concatenate(Transmitter(format).bursts(rng.bytes(600) for _ in range(8)))
        faults = f"gain(14), iq_imbalance(1.5, 10), carrier_offset(0.001), awgn({noise})"
        return format, channels.parse(faults)(sent, rng)

    block = single_carrier_rx("qam-64", adapt="gaussian", save_path=tmp_path / "m.safetensors")
    flowgraph = gr.top_block()
    flowgraph.connect(flowgraphs.source(air("qam-64", 0.005)[1]), block)
    flowgraphs.run(flowgraph)
    learned = neuralphy.load(tmp_path / "m.safetensors")
    delivered = [
        len(Receiver(f).process(y)) for f, y in (air(m, 0.115) for m in ("qam-64", learned))
    ]
    assert learned.for_carriers
    assert delivered[0] <= 2 < 7 <= delivered[1]


@pytest.mark.parametrize("datatype", ["cf32_le", "ci16_le"])
def test_a_demapper_is_fitted_to_a_recording_with_its_held_out_gain(datatype, tmp_path):
    result, output = train("demapper", record(warped(20), tmp_path, datatype))
    assert result.code == 0, result.err
    quality = neuralphy.load(output).quality
    assert (quality["training_frames"], quality["held_out_frames_after"]) == (16, 4)
    assert quality["held_out_gmi_gain"] > 0.1
    assert "held_out_gmi_gain" in result.out


def test_a_fitted_demapper_reads_frames_that_the_plain_points_cannot(tmp_path):
    _, fitted = train("demapper", record(warped(20), tmp_path))
    noisy = frames(40, 9e-3, "iq_imbalance(2.5, 15)")
    plain, learned = (
        len(Receiver(FrameFormat(modem=modem)).process(noisy)) for modem in ("qam-16", fitted)
    )
    assert learned >= plain + 7


def test_a_decoder_for_another_channel_is_not_used_on_carriers():
    frame = FrameFormat(modem="ae-64-amplifier")
    (packet,) = Receiver(frame).process(Transmitter(frame).burst(b"linear" * 50))
    assert packet.payload == b"linear" * 50


def test_the_held_out_frames_are_not_trained_on(tmp_path):
    samples = np.concatenate([warped(16), frames(4, 1e-3)])
    result, output = train("demapper", record(samples, tmp_path))
    assert neuralphy.load(output).quality["held_out_gmi_gain"] < 0
    assert "does no better" in result.out


def test_an_estimator_is_fitted_to_a_recording_with_its_held_out_gain(tmp_path):
    taps = [1, 0.3j, 0, 0, -0.4, 0, 0, 0.3, 0, 0.3j, 0, 0.2]
    recording = record(frames(100, 2e-3, taps=taps), tmp_path)
    result, output = train("estimator", recording, "--steps", 30)
    assert result.code == 0, result.err
    assert neuralphy.load(output).quality["held_out_evm_gain_db"] > 0
    assert "cannot be used with" in train("estimator", recording, "--comb", 4, "--force")[0].err


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (lambda: np.zeros(5000, np.complex64), [], "no frame was found"),
        (lambda: warped(3), [], "at least 5 frames"),
        (lambda: warped(3), ["--modem", "qpsk"], "sent with qam-16"),
    ],
)
def test_a_recording_with_too_little_is_refused(samples, options, message, tmp_path):
    result, output = train("demapper", record(samples(), tmp_path), *options)
    assert message in result.err
    assert not output.exists()
