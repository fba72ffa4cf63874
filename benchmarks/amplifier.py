"""Links that are trained through an amplifier, and models of measured ones."""

import functools
import tempfile
import time

import numpy as np
from gnuradio import blocks, gr
from scipy import signal

import neuralphy
from harness import SHARED_DATA, best_seconds, main
from links import packet_source, run, samples_rate, stock_rate_on_link_l
from neuralphy import channels, ofdm, single_carrier, train
from neuralphy.channels.amplifier import band_limited_noise
from neuralphy.channels.noise import complex_normal
from neuralphy.evaluate.threshold import crossing
from neuralphy.link import Receiver, Transmitter
from neuralphy.models.cascade import Branch, Cascade, Curve
from neuralphy.single_carrier.predistortion import CascadePredistorter, TrainedTransmitter
from neuralphy.train.transmitters.end_to_end import TransmitterTraining

SIZE, IDLE, OFFSET = 1500, 500, 0.0005
BAND_EDGE, LIMIT_DB, LONGEST = 5 / 32, -27, 13_200
AMPLIFIER = "power_amplifier"
OTHER_AMPLIFIERS = {
    "a sharp knee, far below the peak": "power_amplifier(drive=10, smoothness=6, twist=0.1)",
    "a soft knee and strong AM/PM": "power_amplifier(drive=4, smoothness=1, twist=0.8)",
    "a travelling-wave tube": "gain(4), saleh",
    "filters on both sides": "taps([0.9, 0.15j, -0.05]), power_amplifier, taps([0.95, 0.1, 0.1j])",
}


class LinkP:
    """A format's packets through an amplifier that saturates at 1, a carrier offset and noise."""

    def __init__(self, format, amplifier=AMPLIFIER, packets=300, **settings):
        rng = np.random.default_rng(1)
        self._format, self._payloads = format, [rng.bytes(SIZE) for _ in range(packets)]
        bursts = np.array(Transmitter(format, **settings).bursts(self._payloads))
        self.length, self.peak = bursts.shape[1], np.abs(bursts.view(np.float32)).max()
        stream = np.pad(np.pad(bursts, [(0, 0), (IDLE, 0)]).reshape(-1), (0, IDLE))
        self._output = channels.parse(amplifier)(stream, 0)

    @property
    def out_of_band_db(self):
        density = np.abs(np.fft.fft(self._output[: 1 << 20])) ** 2
        beyond = np.abs(np.fft.fftfreq(len(density))) > BAND_EDGE
        return 10 * np.log10(density[beyond].sum() / density.sum())

    @functools.cached_property
    def _signal_and_noise(self):
        noise = complex_normal(np.random.default_rng(2), self._output.shape)
        return channels.CarrierOffset(OFFSET)(self._output, 0), noise

    def at(self, snr_db):
        clean, noise = self._signal_and_noise
        return clean + noise * np.float32(10 ** (-snr_db / 20))

    def needed_snr(self, guess, step=0.15):
        def loss(snr_db):
            arrived = {p.payload for p in Receiver(self._format).process(self.at(snr_db))}
            return 1 - len(arrived.intersection(self._payloads)) / len(self._payloads)

        return crossing(loss, len(self._payloads), guess, step)


def at_best_level(link_at, guess, packets=300, step=0.15):
    """The least SNR that `link_at(db, packets)` needs, over the levels within the spectrum's limit.

    The search starts right on the limit, so a rival gets the margin that training leaves.
    """
    low, high = -6.0, 3.0
    for _ in range(8):
        middle = (low + high) / 2
        within = link_at(middle, 20).out_of_band_db <= LIMIT_DB
        low, high = (middle, high) if within else (low, middle)
    best = link_at(low, packets).needed_snr(guess, step)
    while (lower := link_at(low := low - 0.4, packets).needed_snr(best, step)) < best:
        best = lower
    return best


def changed(modem, db, code=None, between=()):
    """`modem` at another level, with another code, or with more sections after its first."""
    (first,), *rest = modem.predistorter.cascade.sections
    sections = [[Branch(first.taps * 10 ** (db / 20))], *between, *rest]
    predistorter = CascadePredistorter(Cascade(sections), modem.predistorter.peak)
    return TrainedTransmitter(modem.points, predistorter, 4, 0.25, code or modem.code)


def rival_snr(modem, amplifier=AMPLIFIER, packets=300, later_by=0.0, step=0.15, **changes):
    def link_at(db, count):
        return LinkP(single_carrier.FrameFormat(changed(modem, db, **changes)), amplifier, count)

    return at_best_level(link_at, modem.quality["needed_snr_db"] + later_by, packets, step)


def clip_and_filter(threshold):
    """The classical way to lower peaks: what passes `threshold` is filtered and taken away."""
    lags = np.arange(-32, 33)
    low_pass = 2 * BAND_EDGE * np.sinc(2 * BAND_EDGE * lags) * np.hanning(67)[1:-1]
    return [Branch(), Branch(-low_pass, Curve([threshold, 8], [0, 8 - threshold]))]


def ofdm_snr(code, guess):
    """64-QAM on OFDM of the same width, behind a filter that takes off its side lobes."""
    pilots = (-20, 20)
    data = tuple(k for k in range(-37, 38) if k and k not in pilots)
    format = ofdm.FrameFormat(256, 16, (data,), (pilots,), ((1, -1),), modem="qam-64", code=code)
    low_pass = channels.Taps(signal.firwin(129, 0.31, window=("kaiser", 2)).tolist())
    assert format.samples(SIZE) + low_pass.memory <= LONGEST

    def link_at(db, count):
        return LinkP(format, f"{low_pass}, {AMPLIFIER}", count, level=0.2 * 10 ** (db / 20))

    return at_best_level(link_at, guess, 150, 0.4)


def black_box(amplifier, snr_db=11):
    """The link as training meets it: late, weak, turned and noisy."""
    late = f"taps({[0] * 37 + [1]}), carrier_offset({OFFSET}), awgn({10 ** (-snr_db / 10)})"
    return channels.parse(f"{amplifier}, {late}, rotation(100), gain(-30)").link(0)


@functools.cache
def trained(amplifier=AMPLIFIER):
    start, training = time.perf_counter(), TransmitterTraining(black_box(amplifier))
    return training, training.learn(), time.perf_counter() - start


def link_p(report):
    report.section("Link P: the SNR for 10% of packets lost, in dB, with the aims in brackets")
    training, modem, _ = trained()
    link = LinkP(single_carrier.FrameFormat(modem))
    ours = link.needed_snr(modem.quality["needed_snr_db"])
    report.value("the learned transmitter [10.7]", ours, at_most=11)
    report.value("  its power out of band", link.out_of_band_db, "dB", at_most=LIMIT_DB)
    report.value("  its packet", link.length, "samples", at_most=LONGEST)
    report.value("  its largest I or Q", link.peak, at_most=1)
    report.value("  sent in training", modem.quality["samples_sent"], "samples", at_most=2e6)
    for (name, rival), target, aim in zip(
        training.rivals().items(), (1.7, 0.25), (2.2, 0.6), strict=True
    ):
        report.value(name, theirs := rival_snr(rival))
        report.value(f"  the gain over it [{aim}]", theirs - ours, at_least=target)
    for degrees in 0, 90, 180, 270:
        echo = f"{AMPLIFIER}, echo(11, -10, {degrees}), gain({-10 * np.log10(1.1)})"
        cost = LinkP(single_carrier.FrameFormat(modem), echo, 150).needed_snr(ours + 0.3) - ours
        report.value(f"the cost of an echo at {degrees} degrees, at equal power", cost, at_most=1)


def parts(report):
    report.section("Link P in parts: the SNR for 10% of packets lost, in dB")
    training, modem, _ = trained()
    plain, classical = training.rivals().values()
    report.value("OFDM, QAM, convolutional code", ofdm_snr("2/3", 18.6))
    report.value("single carrier, likewise", rival_snr(plain, later_by=4, step=0.4, code="2/3"))
    report.value("OFDM, QAM, LDPC", ofdm_snr("ldpc-2/3", 15))
    report.value("single carrier, likewise", rival_snr(plain))
    report.value("and a classical predistorter", rival_snr(classical))
    clipped = (rival_snr(classical, packets=150, between=[clip_and_filter(t)]) for t in (1.05, 1.2))
    report.value("  with classical clipping and filtering too", min(clipped))
    for name, each in [
        ("QAM and the learned predistorter", training.qam_with_learned_predistorter()),
        ("and the learned points", modem),
    ]:
        link = LinkP(single_carrier.FrameFormat(each))
        report.value(name, link.needed_snr(each.quality["needed_snr_db"]))


def others(report):
    report.section("Other amplifiers: the SNR for 10% of packets lost, and the gains, in dB")
    for name, amplifier in OTHER_AMPLIFIERS.items():
        training, modem, _ = trained(amplifier)
        link = LinkP(single_carrier.FrameFormat(modem), amplifier, 100)
        report.value(name, ours := link.needed_snr(modem.quality["needed_snr_db"]))
        report.value("  out of band", link.out_of_band_db, at_most=LIMIT_DB)
        for what, rival in training.rivals().items():
            report.value(f"  over {what}", rival_snr(rival, amplifier, 100) - ours, at_least=0.25)


def polynomial_terms(x):
    """The reference's 198 terms, written plainly, with the signal taken to repeat."""
    x = x.astype(complex) / np.maximum(np.abs(x), 1)
    terms = [(x, range(-12, 24))]
    terms += [(x * np.abs(x) ** power, range(-3, 12)) for power in range(1, 7)]
    terms += [
        (x * np.roll(np.abs(x), lag) ** power, range(-1, 5))
        for lag in (-2, -1, 1, 2)
        for power in (1, 2, 3)
    ]
    return np.column_stack([np.roll(term, delay) for term, delays in terms for delay in delays])


def nmse_db(got, wanted):
    """Leaves out the ends, whose neighbours were not measured."""
    return 20 * np.log10(np.linalg.norm((got - wanted)[50:-50]) / np.linalg.norm(wanted[50:-50]))


def measured(report):
    for name, target in ("gan", -41), ("cmos", -43):
        report.section(f"The measured amplifier_{name}: NMSE on the test part, in dB")
        if not (path := SHARED_DATA / f"amplifier_{name}.npz").exists():
            print(f"  skipped: there is no {path}")
            continue
        x, y, test_x, test_y = (np.load(path)[f"{a}_{b}"] for a in ("train", "test") for b in "xy")
        terms, gain = polynomial_terms(x), np.abs(y).max() / np.abs(x).max()
        normal, projection = terms.conj().T @ terms, terms.conj().T @ y
        unit = np.trace(normal).real / len(normal) * np.eye(len(normal))
        fits = {r: np.linalg.solve(normal + r * unit, projection) for r in (0, 1e-8, 1e-6)}

        model = train.amplifier(x, y)
        best = min(nmse_db(polynomial_terms(test_x) @ fit, test_y) for fit in fits.values())
        report.value("the polynomial", best)
        report.value("ours [1 dB better]", nmse_db(model.process(test_x), test_y), at_most=best)
        quiet = np.pad(np.abs(test_x[50:-50]) < 0.1, 50)
        floor = np.mean(np.abs(model.process(test_x) - test_y)[quiet] ** 2) / test_y.var()
        report.value("  its error where the input is near zero", 10 * np.log10(floor))
        driven, wanted = train.predistorter(x, y).process(0.9 * test_x), 0.9 * gain * test_x
        report.value("predistorted, through our model", nmse_db(model.process(driven), wanted))
        for ridge, fit in fits.items():
            case = f"{name} through the polynomial, ridge {ridge:g} [{target - 2}]"
            report.value(case, nmse_db(polynomial_terms(driven) @ fit, wanted), at_most=target)
        padded = polynomial_terms(np.pad(x, 50))[50:-50]
        fit = np.linalg.solve(padded.conj().T @ padded, padded.conj().T @ y)
        case = "  with no ridge, and zeros beyond the record's ends"
        report.value(case, nmse_db(polynomial_terms(driven) @ fit, wanted))


def speed(report):
    report.section("Each end alone in a flowgraph, beside stock's receiver on link L")
    stock, name, count = stock_rate_on_link_l(), "tx-64-amplifier", 400
    link = LinkP(single_carrier.FrameFormat(name), packets=count)
    for snr_db in 11, 25:
        ours = samples_rate(lambda: neuralphy.blocks.single_carrier_rx(name), link.at(snr_db))
        report.ratio(f"receiver at {snr_db} dB", ours, stock, "MS/s", at_least=3)

    def sending():
        block = neuralphy.blocks.single_carrier_tx(name, burst_tags=False)
        return run(*packet_source(count, SIZE), block, blocks.null_sink(gr.sizeof_gr_complex))

    ours = count * link.length / min(sending() for _ in range(3)) / 1e6
    report.ratio("transmitter", ours, stock, "MS/s", at_least=3)

    x = 0.2 * band_limited_noise(np.random.default_rng(0), 1 << 21, 0.125)
    seconds = best_seconds(lambda: neuralphy.load("dpd-amplifier").process(x))
    report.value("predistorter, as a function", len(x) / seconds / 1e6, "MS/s")
    with tempfile.NamedTemporaryFile() as file:
        x.tofile(file.name)
        ends = blocks.file_source(8, file.name, True), blocks.head(8, len(x)), blocks.null_sink(8)
        seconds = run(ends[0], neuralphy.blocks.predistorter("dpd-amplifier"), *ends[1:])
    report.value("predistorter, as a block", len(x) / seconds / 1e6, "MS/s")


def training_time(report):
    report.section("Training")
    report.value("train.transmitter on link P", trained()[2], "s", at_most=120)


if __name__ == "__main__":
    main(link_p, parts, others, measured, speed, training_time)
