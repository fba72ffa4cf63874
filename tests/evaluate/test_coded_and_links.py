"""Coded modems, Eb/N0, channels with memory, and links on either waveform."""

import numpy as np
import pytest
from scipy.special import erfc

from neuralphy import ofdm, single_carrier
from neuralphy.channels import parse
from neuralphy.channels.multipath import Multipath
from neuralphy.evaluate import CodedTrial, LinkTrial, ModemTrial, sweep
from neuralphy.evaluate.air import Air
from neuralphy.modem import Constellation
from neuralphy.plots.sweep import draw

BPSK_AT_4_DB = erfc(10**0.2) / 2


def values(trials, *arguments, **options):
    return [point.value for point in sweep(trials, *arguments, jobs=1, **options)]


@pytest.mark.parametrize("modem", ["bpsk", "qpsk", Constellation([[-3.0], [3.0]])])
def test_antipodal_bits_have_one_curve_against_ebn0(modem):
    trials = [ModemTrial(modem, metrics="ber"), CodedTrial(modem, "none", metrics="ber")]
    assert values(trials, ebn0_db=4, errors=10) == pytest.approx([BPSK_AT_4_DB] * 2, rel=0.15)


def test_the_ldpc_waterfall_lies_a_decibel_above_shannons_limit():
    below, above = sweep(CodedTrial("qpsk", metrics="bler"), ebn0_db=[0.3, 1.1], limit=30, jobs=1)
    assert (below.value, above.value) == (1, 0)
    assert (above.snr_db, above.ebn0_db, above.shannon_db) == pytest.approx((1.1, 1.1, 0))


@pytest.mark.parametrize(("per_bit", "limit"), [(False, 7), (True, 7 / 3)])
def test_shannons_limit_is_on_the_picture(per_bit, limit):
    points = sweep(CodedTrial("qam-64", metrics="bler", block_bits=300), [0, 20], limit=5, jobs=1)
    [axes] = draw(points, per_bit).axes
    [line] = [line for line in axes.lines if line.get_ls() == "--" and len(line.get_xdata())]
    assert line.get_xdata()[0] == pytest.approx(10 * np.log10(limit))


@pytest.mark.parametrize("modem", ["8psk", "gs-256", "ae-7-4", "ae-64-amplifier"])
@pytest.mark.parametrize("code", ["2/3", "ldpc-1/5", "ldpc-5/6"])
def test_any_modem_takes_any_code(modem, code):
    channel = "channel_a" if "amplifier" in modem else "awgn"
    trial = CodedTrial(modem, code, channel, "bler", block_bits=301)
    assert values(trial, [-25, 30], limit=4) == [1, 0]


def test_a_block_in_one_fade_is_lost_as_often_as_the_fade_is_deep():
    still, moving = (
        CodedTrial("qpsk", "ldpc-1/2", "flat_fading", "bler", block_bits=500, doppler=doppler)
        for doppler in (0, 0.8)
    )
    # The code works from about 1 dB, so the outage is 1 - exp(-10^(0.1 - 0.7)).
    assert values([still, moving], 7, limit=500) == pytest.approx([0.222, 0], abs=0.05)


def test_a_modem_is_aligned_behind_a_delay():
    trial = ModemTrial("qpsk", "taps([0, 0, 0, 1j])", "ber")
    assert values(trial, ebn0_db=4) == pytest.approx([BPSK_AT_4_DB], rel=0.15)


@pytest.mark.parametrize("waveform", [ofdm, single_carrier])
def test_backing_off_costs_only_from_saturation(waveform):
    frame = waveform.FrameFormat(modem="qpsk", code="ldpc-1/2")
    trials = [
        LinkTrial(frame, None, "gain(-20), rapp", snr_from=reference)
        for reference in ("received", "saturation")
    ]
    assert values(trials, [6, 26], limit=10) == [0, 0, 1, 0]


def test_a_level_sets_the_drive_of_an_amplifier():
    frame = ofdm.FrameFormat(modem="qam-64", code="none")
    trials = [LinkTrial(frame, None, "gain(8), rapp", level=level) for level in (0.05, 0.3)]
    assert values(trials, 40, limit=10) == [0, 1]


def test_a_second_antenna_gives_diversity():
    frame = ofdm.FrameFormat(modem="qpsk", code="ldpc-1/2")
    trials = [LinkTrial(frame, None, "rayleigh", antennas=count) for count in (1, 2)]
    one, two = values(trials, 6, limit=100)
    assert two < one / 2


def test_the_doppler_of_a_link_is_in_cycles_an_ofdm_symbol():
    trial = LinkTrial(ofdm.FrameFormat(), None, "flat_fading", doppler=0.02)
    assert f"doppler={0.02 / 80}" in trial.setting


def test_the_ensemble_moves_with_jakes_spectrum():
    air = Air(parse(""), Multipath("TDL-A"), 0.0, 0.002, antennas=2)
    received = air(np.ones((20, 3000), np.complex64), 1.0, np.random.default_rng(0))
    gains = received.reshape(40, -1)[:, 400:-400]
    # J0 has its first zero at 2.405, which is a lag of 191 samples.
    correlation = [np.mean(gains[:, lag:] * gains[:, : -lag or None].conj()) for lag in (0, 191)]
    assert np.real(correlation) == pytest.approx([1, 0], abs=0.2)


def test_a_tone_is_no_part_of_the_signals_power():
    frame = ofdm.FrameFormat(modem="qpsk", code="ldpc-1/2")
    assert values(LinkTrial(frame, None, "tone(0.1, 6)"), 6, limit=20)[0] < 0.3
