"""The learned channel estimators against LMMSE and least squares."""

import timeit
from functools import partial

import numpy as np
from scipy.linalg import toeplitz

import neuralphy
from harness import SHARED_DATA, best_seconds, flowgraph_seconds, main
from neuralphy.channels.multipath import ENSEMBLE_E, Paths
from neuralphy.channels.noise import complex_normal
from neuralphy.channels.responses import unit_power
from neuralphy.ofdm.equaliser import Allocation, Equaliser
from neuralphy.ofdm.estimators import estimator_for
from neuralphy.ofdm.estimators.quality import nmse_at, nmse_db, observe
from neuralphy.ofdm.grid import COMB16_64, PREAMBLE_64
from neuralphy.ofdm.layout import OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS, Layout

SEED = 2718  # The shipped models were trained with seed 0.
GRIDS = {"preamble": PREAMBLE_64, "comb": COMB16_64}
LAYOUT = Layout(64, 16, OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS, None, None)
ALLOCATION = Allocation(64, 16, OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS)
# IEEE 802.11a's long training symbol, on the carriers -26 to -1 and 1 to 26.
LONG_TRAINING = [
    {"+": 1, "-": -1}[c] for c in "++--++-+-++++++--++-+-+++++--++-+-+-----++--+-+-++++"
]


def true_lmmse(ls, grid, n0):
    """(frames, carriers), knowing ensemble E's covariance, its mean power and the noise."""
    cross = toeplitz(ENSEMBLE_E.correlation(grid.fft_len))[grid.carrier_index][:, grid.pilot_index]
    own = cross[grid.pilot_places] + n0 * np.eye(len(grid.pilots))
    return ls[:, grid.pilot_index] @ np.linalg.solve(own.T, cross.T)


def ensemble(report):
    for name, grid in GRIDS.items():
        report.section(f"Ensemble E, {name} model: NMSE gain over LMMSE with the true covariance")
        h, gains = ENSEMBLE_E.responses(64, 30_000, SEED)[:, grid.carrier_index], []
        for snr_db in 0, 10, 20, -5, 35:
            n0 = 10 ** (-snr_db / 10)
            peer = nmse_db(true_lmmse(observe(h, grid, n0, SEED), grid, n0), h)
            ours, ls, paper = (
                nmse_at(estimator_for(method, grid), h, snr_db, SEED)
                for method in ("learned", "ls", "paper")
            )
            gains.append(peer - ours)
            report.value(
                f"{name}, SNR {snr_db} dB",
                gains[-1],
                f"dB  (ours {ours:.2f}, LMMSE {peer:.2f}, LS {ls:.2f}, paper {paper:.2f})",
                at_least=0.8 if 0 <= snr_db <= 20 else None,
            )
        report.value(f"{name}, mean of 0, 10 and 20 dB", np.mean(gains[:3]), "dB", at_least=1.2)


def usrp_responses():
    """The mean of the two long training symbols of each 802.11a burst in the recording."""
    x = (
        np.fromfile(SHARED_DATA / "wifi_usrp.sigmf-data", "<i2")
        .astype(np.float32)
        .view(np.complex64)
    )
    word = PREAMBLE_64.spread(np.array([LONG_TRAINING], complex))[0]
    match = np.abs(np.correlate(x, np.fft.ifft(np.fft.ifftshift(word))))
    both = np.minimum(match[:-64], match[64:])
    responses = []
    for peak in np.flatnonzero(both > 0.6 * both.max()):
        if both[peak] == both[max(0, peak - 100) : peak + 100].max():
            pair = x[peak - 2 : peak + 126]  # A receiver opens its window inside the prefix.
            step = np.angle(np.vdot(pair[:64], pair[64:])) / 64
            symbol = (pair * np.exp(-1j * step * np.arange(128))).reshape(2, 64).mean(axis=0)
            responses.append(np.fft.fftshift(np.fft.fft(symbol)) * word)
    return np.array(responses)


def gain_over_least_squares(h, snr_db):
    h = unit_power(h[:, PREAMBLE_64.carrier_index])
    ours, peer = (
        nmse_at(estimator_for(m, PREAMBLE_64), h, snr_db, SEED) for m in ("learned", "ls")
    )
    return peer - ours


def measured(report):
    report.section("Measured channels, noise added at 5 dB SNR: NMSE gain over least squares")
    if not (SHARED_DATA / "measured_csi.npz").exists():
        print("  skipped: the recordings are not in ../shared/data")
        return
    data = np.load(SHARED_DATA / "measured_csi.npz")
    h, recording, bursts = data["H"], data["recording"], usrp_responses()
    report.value("measured_csi", gain_over_least_squares(h, 5), "dB", at_least=9)
    each = np.sort([gain_over_least_squares(h[recording == r], 5) for r in np.unique(recording)])
    report.value(
        "its worst recording", each[0], f"dB  (the others {each[1]:.1f} to {each[-1]:.1f})"
    )
    gain = gain_over_least_squares(bursts.repeat(200, axis=0), 5)
    report.value(f"wifi_usrp, {len(bursts)} bursts", gain, "dB", at_least=9)


def unusual(report):
    report.section("Unusual channels, SNR 35 dB: NMSE gain over least squares")
    rng, count = np.random.default_rng(SEED), 2000
    cases = {
        "line of sight, -4 to 16 samples late": rng.uniform(-4, 16, (count, 1)),
        "two equal taps anywhere from -4 to 16": rng.uniform(-4, 16, (count, 2)),
        "equal taps at 0 and 16": np.tile([0.0, 16.0], (count, 1)),
        "equal taps at every sample from -4 to 16": np.tile(np.arange(-4.0, 17), (count, 1)),
        "three equal taps anywhere in the symbol": rng.uniform(-32, 32, (count, 3)),
    }
    for case, delays in cases.items():
        h = Paths(np.exp(2j * np.pi * rng.random(delays.shape)), delays).responses(64)
        report.value(case, gain_over_least_squares(h, 35), "dB", at_least=0)


def link(report):
    report.section("Bit error rate on ensemble E with phase drift; the peer is the true LMMSE")
    rng, frames, symbols = np.random.default_rng(SEED), 3000, 8
    data, learned = np.array(OCCUPIED_CARRIERS[0]) + 32, estimator_for("learned", PREAMBLE_64)
    for name, snr_db in ("qpsk", 5), ("qpsk", 10), ("qam-16", 15), ("qam-16", 20), ("qam-64", 25):
        modem, n0 = neuralphy.load(name), 10 ** (-snr_db / 10)
        h = ENSEMBLE_E.responses(64, frames, rng)
        labels = rng.integers(modem.m, size=(frames, symbols, len(data)))
        x = np.tile(LAYOUT.pilots(symbols), (frames, 1, 1))
        x[..., data] = modem.modulate(labels).reshape(labels.shape)
        drift = np.exp(
            1j * rng.normal(0, 0.02, (frames, 1, 1)) * np.arange(1, symbols + 1)[:, None]
        )
        y = x * h[:, None] * drift + np.sqrt(n0) * complex_normal(rng, x.shape)
        ls = observe(h[:, PREAMBLE_64.carrier_index], PREAMBLE_64, n0, rng)
        rates = []
        for taps in (
            learned.estimate(ls, n0),
            PREAMBLE_64.spread(true_lmmse(ls, PREAMBLE_64, n0)),
            ls,
            h,
        ):
            equalised = Equaliser(ALLOCATION, modem, taps, n0).process(y)
            decided = modem.decide(equalised[..., data].ravel())
            wrong = np.unpackbits((decided ^ labels.ravel()).astype(np.uint8)).sum()
            rates.append(wrong / labels.size / modem.bits_per_symbol)
        unit = f"(LS {rates[2]:.4f}, true channel {rates[3]:.4f})"
        report.ratio(f"{name}, {snr_db} dB", *rates[:2], unit, at_least=1, lower_is_better=True)


def speed(report):
    report.section("Speed at FFT 64")
    for name, grid in GRIDS.items():
        model = estimator_for("learned", grid)
        ls = observe(ENSEMBLE_E.responses(64, 20_000, SEED)[:, grid.carrier_index], grid, 0.1)
        for n0, case in (0.1, name), (None, f"{name}, estimating n0"):
            timer = timeit.Timer(lambda m=model, x=ls[:1], n0=n0: m.estimate(x, n0))
            one = 1e6 * np.median(timer.repeat(500, number=1))
            rate = len(ls) / best_seconds(lambda m=model, x=ls, n0=n0: m.estimate(x, n0))
            report.value(f"{case}: batches", rate, "estimates/s", at_least=n0 and 100_000)
            report.value(f"{case}: one frame", one, "µs", at_most=n0 and 200)


def flowgraphs(report):
    from gnuradio import blocks, digital, gr

    def seconds(symbols, count, makers):
        graph, source = gr.top_block(), blocks.vector_source_c(symbols.ravel().tolist(), True, 64)
        chain = [blocks.head(512, count), *(make() for make in makers)]
        for block in chain:
            block.set_min_output_buffer(0, 16_384)  # Ours ask for this, so stock gets it too.
        graph.connect(source, *chain, blocks.null_sink(512))
        return flowgraph_seconds(graph)

    def rates(symbols, *chains, count=372_000, repeats=3):
        """The chains take turns, so that a slow spell of the machine falls on all."""
        runs = [[seconds(symbols, count, chain) for chain in chains] for _ in range(repeats)]
        return count * 80 / np.min(runs, axis=0) / 1e6

    report.section("Blocks; the peer is the stock least-squares chain")
    words, rng = LAYOUT.sync_words.tolist(), np.random.default_rng(SEED)
    bpsk, unit = digital.constellation_bpsk().base(), "million samples/s"
    dfe = digital.ofdm_equalizer_simpledfe(
        64, bpsk, OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS
    )
    for length in 10, 60:
        frame = np.vstack([words, LAYOUT.pilots(length)])
        frame[2:, np.array(OCCUPIED_CARRIERS[0]) + 32] = rng.choice([-1, 1], (length, 48))
        clean = frame * ENSEMBLE_E.responses(64, 20, rng)[:, None]
        noise, case = complex_normal(rng, clean.shape), f"2 + {length} symbols"
        ours = (
            partial(neuralphy.blocks.channel_estimator, *words, length),
            partial(neuralphy.blocks.equaliser, "bpsk", length_tag_key="", fixed_frame_len=length),
        )
        stock = (
            partial(digital.ofdm_chanest_vcvc, *words, length),
            partial(digital.ofdm_frame_equalizer_vcvc, dfe.base(), 16, "", False, length),
        )
        y = clean + 0.1 * noise
        report.ratio(f"channel_estimator, {case}", *rates(y, ours[:1], stock[:1]), unit)
        report.ratio(f"with the equaliser, {case}", *rates(y, ours, stock), unit, at_least=1)
        weak = rates(clean + 0.5 * noise, ours, stock, repeats=1)
        report.ratio("the same at 6 dB, where it needs decisions", *weak, unit)
    comb = rates(y[:, 0] + 1, [neuralphy.blocks.comb_estimator], count=40_000)
    report.value("comb_estimator", comb[0], unit)


def training(report):
    report.section("Training with the default settings")
    for name, grid in GRIDS.items():
        seconds = best_seconds(lambda grid=grid: neuralphy.train.estimator(grid), repeats=1)
        report.value(name, seconds, "s", at_most=300)


if __name__ == "__main__":
    main(ensemble, measured, unusual, link, speed, flowgraphs, training)
