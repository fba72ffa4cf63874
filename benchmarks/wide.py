"""Every feature through its function, its block and its command: CPU time and peak memory.

A job runs at a small size, at a usual size and at ten times that. The target of each row is that
its time grows no faster than its order says. Set $ROWS to a regular expression to choose rows.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import neuralphy as phy
import neuralphy.cli
from harness import flowgraph_seconds, main, resident_megabytes

rng = np.random.default_rng(31)
GROWTH = 2  # Caches and the machine's noise may add this factor.
FRESH_SECONDS = 2e-3  # The system may take this long to hand over a fresh megabyte.
MOVING = "gain(-4), rapp, multipath(doppler=1e-4), clock_error(20), awgn(0.001)"


def noise(*shape):
    return rng.standard_normal((*shape[:-1], 2 * shape[-1]), np.float32).view(np.complex64) / 5


def labels(count, m=64):
    return rng.integers(m, size=count, dtype=np.uint8)


def air(format, size, count):
    """Bursts with gaps, and noise 25 dB below them."""
    packets = [rng.bytes(size) for _ in range(count)]
    if "wifi" in type(format).__module__:
        packets = list(map(phy.wifi.with_fcs, packets))
    x = np.concatenate([np.pad(x, 150) for x in phy.ofdm.Transmitter(format).bursts(packets)])
    return x + noise(len(x)) * np.float32(0.2 * x.std())


def llrs(count):
    sent = phy.coding.LDPC(1500, 2300).encode(labels((count, 1500), 2))
    return (5 * (2.0 * sent - 1) + 10**0.5 * rng.standard_normal(sent.shape)).astype("f4").ravel()


def responses(count):
    from neuralphy.channels.multipath import ENSEMBLE_E

    return ENSEMBLE_E.responses(64, count, 5) + noise(count, 64) / 4


def frames(count):
    """Two sync words and 23 symbols of BPSK, over a channel that changes with each frame."""
    layout = phy.ofdm.FrameFormat().layout
    data = np.where(layout.pilots(23) == 0, rng.choice([-1, 1], (23, 64)), layout.pilots(23))
    y = np.vstack([layout.sync_words, data]).astype("c8") * responses(count)[:, None]
    return y.reshape(-1, 64) + noise(25 * count, 64) / 4


def amplified(count):
    x = 0.2 * phy.channels.amplifier.band_limited_noise(rng, count, band=0.15)
    return x, phy.channels.PowerAmplifier()(x, seed=0)


def traffic(intervals):
    admission = phy.admission
    sources = [admission.on_off(7, 6, 21), admission.on_off(3, 4, 5)]
    return admission.Link(70, 90, 130), admission.Traffic(sources, [2, 3], intervals)


def received(format, x):
    receiver = phy.ofdm.Receiver(format)
    assert receiver.process(x) + receiver.flush()


def classifier():
    from neuralphy.models.inference import Inference

    model = Inference("modulation-classifier", complex_inputs=True)
    model.choose_batch()
    (port,) = model.outputs
    return lambda x: model.process([x], [np.empty((len(x), port.size), port.dtype)])


def equaliser():
    from neuralphy.ofdm import layout
    from neuralphy.ofdm.equaliser import Allocation, Equaliser

    cells = layout.OCCUPIED_CARRIERS, layout.PILOT_CARRIERS, layout.PILOT_SYMBOLS
    made = partial(Equaliser, Allocation(64, 16, *cells))
    words, modem = phy.ofdm.FrameFormat().layout.sync_words, phy.load("bpsk")
    return lambda y: made(modem, y[1::25] * words[1], 0.005).process(y.reshape(-1, 25, 64)[:, 2:])


class Job(NamedTuple):
    """`data(n)` goes to `function()`, or streams through `blocks`, whose arguments are as typed."""

    name: str
    usual: int
    data: Callable
    function: Callable | None = None
    blocks: str = ""
    order: int = 1
    packet: int = 0
    small: int = 0


def block(text):
    """`text` is a call of one of our blocks, as a string so that a fresh process can run it."""
    return eval(f"phy.blocks.{text}")


def link(name, format, sender, receiver, size):
    def send():
        bursts = phy.ofdm.Transmitter(format()).bursts
        return lambda data: bursts([row.tobytes() for row in data.reshape(-1, size)])

    sent, heard = lambda n: labels(n * size, 256), lambda n: air(format(), size, n)
    yield Job(f"{name}: send, packets", 130, sent, send, sender, packet=size)
    yield Job(
        f"{name}: receive, packets", 130, heard, lambda: partial(received, format()), receiver
    )


def ofdm(**options):
    text = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return lambda: phy.ofdm.FrameFormat(**options), f"ofdm_tx({text})", f"ofdm_rx({text})"


def method(model, name, *arguments, width=0):
    """A method of a shipped model, or of what `model` makes. `width` cuts a stream into rows."""

    def build():
        call = getattr(model() if callable(model) else phy.load(model), name)
        return lambda x: call(x.reshape(-1, width) if width else x, *arguments)

    return build


def ldpc():
    return phy.coding.LDPC(1500, 2300)


def pilots(count):
    return phy.load("qam-16").modulate(np.arange(count) % 16) + noise(count) / 3


def coded_pdus(count):
    """Runs PDUs through the LDPC encoder, a mapper, a demapper and the decoder."""
    from gnuradio import blocks, gr, pdu

    from neuralphy.blocks.messages import bytes_pdu

    graph, encoder, decoder = gr.top_block(), block(PDU_BLOCKS[0]), block(PDU_BLOCKS[1])
    first = pdu.pdu_to_tagged_stream(gr.types.byte_t, "packet_len")
    last, end = pdu.tagged_stream_to_pdu(gr.types.float_t, "packet_len"), blocks.message_debug()
    graph.connect(first, block("mapper('bpsk')"), block("soft_demapper('bpsk', 0.3)"), last)
    graph.msg_connect(encoder, "pdus", first, "pdus")
    graph.msg_connect(last, "pdus", decoder, "pdus")
    graph.msg_connect(decoder, "pdus", end, "store")
    posts = [(encoder, "pdus", bytes_pdu(rng.bytes(333))) for _ in range(count)]
    return graph, posts, lambda: end.num_messages() == count


def calls(count):
    """Runs callers, the admission controller and a queue for `count` reports of 10 slots."""
    import pmt
    from gnuradio import blocks, gr

    graph, end = gr.top_block(), blocks.message_debug()
    callers, controller, queue = map(block, PDU_BLOCKS[2:])
    for port, *ends in [
        ("requests", callers, controller),
        ("decisions", controller, callers),
        ("pdus", callers, controller),
        ("pdus", controller, queue),
        ("reports", queue, controller),
    ]:
        graph.msg_connect(ends[0], port, ends[1], port)
    graph.msg_connect(queue, "reports", end, "store")
    posts = [(each, "clock", pmt.PMT_T) for each in (callers, queue)] * (10 * count)
    return graph, posts, lambda: end.num_messages() == count


def posted(setting):
    import pmt

    graph, posts, is_done = setting
    graph.start()
    for target, port, message in posts:
        target.to_basic_block()._post(pmt.intern(port), message)
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.002)
    graph.stop()
    graph.wait()


WORDS = "*phy.ofdm.FrameFormat().layout.sync_words"
# fmt: off
JOBS = [
    Job("map, symbols", 900_000, labels, method("gs-64", "modulate"), "mapper('gs-64')"),
    Job("decide, symbols", 700_000, noise, method("gs-64", "decide"), "demapper('gs-64')"),
    Job("LLRs, symbols", 300_000, noise, method("gs-256", "llr", 0.01),
        "soft_demapper('gs-256', 0.01)"),
    Job("neural LLRs, symbols", 300_000, noise, method("ae-64-amplifier", "llr", 0.01),
        "soft_demapper('ae-64-amplifier', 0.01)"),
    Job("adapt, symbols", 70_000, pilots,
        lambda: lambda y: phy.train.OnlineDemapper("qam-16").learn(y, np.arange(len(y)) % 16),
        "adaptive_demapper('qam-16', range(16), 160)"),
    Job("amplifier and noise, samples", 500_000, noise,
        lambda: partial(phy.channels.parse("rapp, awgn(0.01)"), seed=0),
        "channel('rapp, awgn(0.01)')"),
    Job("moving channel, samples", 170_000, noise,
        lambda: partial(phy.channels.parse(MOVING), seed=0), f"channel({MOVING!r})"),
    Job("predistort, samples", 170_000, noise, method("dpd-amplifier", "process"),
        "predistorter('dpd-amplifier')"),
    Job("LDPC encode, blocks", 700, lambda n: labels(1500 * n, 2),
        method(ldpc, "encode", width=1500),
        "ldpc_encoder(1500, 2300)"),
    Job("LDPC decode, blocks", 700, llrs,
        method(ldpc, "decode", width=2300),
        "ldpc_decoder(1500, 2300)"),
    Job("comb estimator, symbols", 3000, responses, method("chanest-comb16-64", "estimate", None),
        "comb_estimator()"),
    Job("preamble estimator, frames", 700, responses,
        method("chanest-preamble-64", "estimate", 0.005)),
    Job("preamble estimator, frames", 700, frames, blocks=f"channel_estimator({WORDS}, 23)"),
    Job("equalise, frames", 700, frames, equaliser,
        f"channel_estimator({WORDS}, 23) | equaliser('bpsk', fixed_frame_len=23)"),
    Job("compress, responses", 7000, responses, method("csi-48", "compress"),
        "csi_compressor('csi-48')"),
    Job("recover, responses", 7000, lambda n: labels(48 * n, 2),
        method("csi-48", "recover", width=48),
        "csi_recoverer('csi-48')"),
    Job("subspace, samples", 170_000, lambda n: noise(n, 6),
        lambda: phy.hebbian.PrincipalSubspace(6, 2).process, "principal_subspace(6, 2)"),
    Job("decorrelate, samples", 170_000, lambda n: noise(n, 6),
        lambda: phy.hebbian.Decorrelator(6).process, "decorrelator(6)"),
    Job("whiten, samples", 170_000, lambda n: noise(n, 6),
        lambda: phy.hebbian.WhitenedSubspace(6, 2).process, "whitened_subspace(6, 2)"),
    Job("entropy, samples", 230, noise, lambda: phy.information.entropy,
        "information_probe(inputs=1, stream=False)", order=3),
    Job("ONNX model, rows", 700, lambda n: noise(n, 128), classifier,
        "inference('modulation-classifier', complex_inputs=True)"),
    *link("OFDM, stock frame", *ofdm(bps_payload=2), 333),
    *link("OFDM, 3/4", *ofdm(modem="qam-16", code="3/4"), 333),
    *link("OFDM, LDPC", *ofdm(modem="gs-64", code="ldpc-2/3"), 777),
    *link("single carrier", lambda: phy.single_carrier.FrameFormat("qam-16", "ldpc-3/4"),
          "single_carrier_tx('qam-16', 'ldpc-3/4')", "single_carrier_rx('qam-16')", 333),
    *link("Wi-Fi", lambda: phy.wifi.FrameFormat(36), "wifi_tx(36)", "wifi_rx()", 777),
    Job("learning link, symbols", 30_000, lambda n: labels(n, 16),
        blocks="learning_tx('qam-16', address='') | channel('awgn(0.003)')"
        " | learning_rx('qam-16', address='')"),
    Job("data set, frames", 70, lambda n: air(phy.ofdm.FrameFormat(modem="qam-16"), 333, n),
        blocks="dataset_sink('frames', phy.ofdm.FrameFormat(modem='qam-16'), force=True)"),
    Job("simulate a data set, frames", 70, int, lambda: partial(
        phy.dataset.simulate, phy.ofdm.FrameFormat(modem="qam-16"), "multipath", 15)),
    Job("sweep, symbols", 300_000, int, lambda: lambda n: phy.evaluate.sweep(
        [phy.evaluate.ModemTrial("gs-64")], [13], errors=n, limit=n, jobs=1)),
    Job("admission, intervals", 70, traffic, lambda: lambda load: phy.admission.simulate(
        phy.admission.Controller(70, [7, 3], 1e-3), *load)),
    Job("fit an amplifier, samples", 7000, amplified, lambda: lambda xy: phy.train.amplifier(*xy),
        small=1300),
]
MESSAGE_JOBS = [
    Job("LDPC PDUs, both ends", 130, coded_pdus, lambda: posted),
    Job("admission, intervals", 70, calls, lambda: posted),
]
PDU_BLOCKS = [
    "ldpc_pdu_encoder()", "ldpc_pdu_decoder()",
    "pdu_callers([phy.admission.on_off(1, 5, 5)], [0.5], holding=50)",
    "admission_controller(20, [1])", "pdu_queue(20, 50, 10)",
]


def table(name, values):
    np.savetxt(name, values.view(np.float32).reshape(len(values), -1), "%.6g", ",")


def measurements(count):
    for name, x in zip(("x.csv", "y.csv"), amplified(count), strict=True):
        table(name, x.astype("c8"))


# The name, the usual size, what to prepare, and the arguments. A row may read what the last wrote.
COMMANDS = [
    ("tx, kB", 170, lambda n: Path("file").write_bytes(rng.bytes(1000 * n)),
     "tx file --to {n}.cf32 --modem qam-16"),
    ("rx, kB", 170, None, "rx copy --from {n}.cf32 --modem qam-16"),
    ("rx --dataset, kB", 170, None, "rx copy --from {n}.cf32 --modem qam-16 --dataset frames"),
    ("inspect, kB", 170, None, "inspect {n}.cf32 --modem qam-16"),
    ("train demapper, kB", 170, None, "train demapper --recording {n}.cf32 --modem qam-16"),
    ("tx, single carrier, kB", 70, lambda n: Path("file").write_bytes(rng.bytes(1000 * n)),
     "tx file --to {n}.cf32 --waveform single-carrier --modem qam-16"),
    ("rx, single carrier, kB", 70, None,
     "rx copy --from {n}.cf32 --waveform single-carrier --modem qam-16"),
    ("tx, Wi-Fi, kB", 70, None, "tx --test-pattern --packets {n} --to {n}.cf32 --waveform wifi"),
    ("rx, Wi-Fi, kB", 70, None, "rx air.pcap --from {n}.cf32 --waveform wifi"),
    ("evaluate, symbols", 700_000, None,
     "evaluate gs-64 --snr-db 13 --errors 1e9 --limit {n} --jobs 1"),
    ("evaluate, packets", 230, None,
     "evaluate ofdm:qam-16:1/2 --snr-db 13 --errors 1e9 --limit {n} --jobs 1"),
    ("entropy, samples", 230, lambda n: table("x.csv", noise(n)), "entropy x.csv"),
    ("admission, intervals", 70, None,
     "admission --on-off 7 6 21 --capacity 70 --buffer 90 --intervals {n} --target-loss 0.1"),
    ("design, points", 5, None, "design -m {n}"),
    ("show, points", 23, lambda n: table("x.csv", noise(n)), "show x.csv"),
]
TRAINING = [
    ("train amplifier, samples", 7000, measurements, "train amplifier x.csv y.csv"),
    ("train predistorter, samples", 7000, measurements,
     "train predistorter x.csv y.csv --steps 20"),
    ("train autoencoder, steps", 20, None, "train autoencoder -m 32 --steps {n}"),
    ("train compressor, steps", 20, None, "train compressor --bits 30 --steps {n}"),
    ("train estimator, steps", 20, None, "train estimator --comb 2 --steps {n}"),
    ("train transmitter, steps", 10, None,
     "train transmitter --channel power_amplifier,awgn(0.02) -m 16 --samples 200000 --steps {n}"),
]
# fmt: on


@contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        yield
        os.chdir(Path(folder).parent)


def chosen(name):
    return re.search(os.environ.get("ROWS", ""), name)


def measured(work):
    """CPU seconds of all threads, and the megabytes that the process grew by at its peak."""
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident_megabytes(), time.process_time()
    work()
    seconds = time.process_time() - start
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, max(int(peak[1]) * 1.024e-3 - before, 0)


def in_flowgraph(job, data):
    from gnuradio import blocks, gr

    data.tofile("input")
    graph, size = gr.top_block(), data[0].nbytes
    chain = [blocks.file_source(size, "input"), *map(block, job.blocks.split(" | "))]
    if job.packet:
        chain.insert(1, blocks.stream_to_tagged_stream(1, 1, job.packet, "packet_length"))
    if (outputs := chain[-1].output_signature()).max_streams():
        chain.append(blocks.null_sink(outputs.sizeof_stream_item(0)))
    graph.connect(*chain)

    def run():
        flowgraph_seconds(graph)
        assert not any(getattr(each, "error", None) for each in chain)

    return run


def called(job, data):
    return partial(job.function(), data)


def sizes_of(job, prepare):
    """The first small run pays for imports, and is dropped."""
    small = job.small or max(job.usual // 100, 2)
    with empty_folder():
        sizes = small, small, job.usual, 10 * job.usual
        return [measured(prepare(job, job.data(n))) for n in sizes][1:]


def row(report, name, usual, order, results):
    *_, (usual_seconds, usual_peak), (seconds, peak) = results
    times = " ".join(f"{1e3 * each:7.1f}" for each, _ in results)
    unit = f"x for 10x  {times} ms {usual_peak:5.0f} {peak:5.0f} MB"
    growth = round(seconds / usual_seconds, 1)
    most = round(GROWTH * 10**order + FRESH_SECONDS * (peak - usual_peak) / usual_seconds)
    report.value(f"{name} ({usual:,})", growth, unit, at_most=most)


def run_jobs(report, jobs, prepare):
    """Each job has a process of its own, so that none inherits another's memory."""
    context = multiprocessing.get_context("fork")
    for job in (job for job in jobs if chosen(job.name)):
        results = context.SimpleQueue()
        child = context.Process(target=lambda: results.put(sizes_of(job, prepare)))  # noqa: B023
        child.start()
        child.join()
        assert not child.exitcode, job.name
        row(report, job.name, job.usual, job.order, results.get())


def process(*arguments):
    """CPU seconds and peak megabytes of a fresh Python."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        output.seek(0)
        assert not status, output.read().decode()[-500:]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1.024e-3


def starts(report):
    report.section("A fresh process: an import, a command's help, or building a block")
    cases = {line: ["-c", line] for line in ("import numpy", "from gnuradio import gr")}
    cases |= {f"import {name}": ["-c", f"import {name}"] for name in ("neuralphy", "neuralphy.grc")}
    commands = ["", *phy.cli.command.list_commands(None)]
    for name in (name for name in commands if name not in ("companion", "grcc")):
        cases[f"neuralphy {name} --help"] = ["-m", "neuralphy", *name.split(), "--help"]
    texts = [text for job in JOBS for text in job.blocks.split(" | ") if text]
    for text in *texts, *PDU_BLOCKS, "constellation_source()":
        cases.setdefault(text.split("(")[0], ["-c", f"import neuralphy as phy; phy.blocks.{text}"])
    with empty_folder():
        for name in filter(chosen, cases):
            seconds, peak = process(*cases[name])
            report.value(name, round(seconds, 2), f"s {peak:5.0f} MB")


def functions(report):
    report.section("Functions, at a small size, the usual one and ten times that")
    run_jobs(report, [job for job in JOBS if job.function], called)


def blocks(report):
    report.section("Blocks, from a file, at a small size, the usual one and ten times that")
    run_jobs(report, [job for job in JOBS if job.blocks], in_flowgraph)
    run_jobs(report, MESSAGE_JOBS, called)


def run_commands(report, rows):
    with empty_folder():
        for name, usual, prepare, line in (each for each in rows if chosen(each[0])):
            results = []
            for n in usual, 10 * usual:
                if prepare:
                    prepare(n)
                force = ["--force"] * (not line.startswith("entropy"))
                results.append(process("-m", "neuralphy", *line.format(n=n).split(), *force))
            row(report, name, usual, 1, results)


def commands(report):
    report.section("Commands with their start, at the usual size and ten times that")
    run_commands(report, COMMANDS)


def training(report):
    report.section("The commands that train, with few steps")
    run_commands(report, TRAINING)


if __name__ == "__main__":
    main(starts, functions, blocks, commands, training)
