"""`tx --test-pattern`, `rx --dataset`, `inspect` and the Dataset Sink."""

import re
import signal

import numpy as np
import pytest
from gnuradio import gr

from neuralphy import blocks, channels, dataset
from neuralphy.link.pattern import pattern_payload
from neuralphy.plots import frame as frame_plots
from support.commands import neuralphy, start
from support.flowgraphs import run, source, wait_until
from support.pattern import FORMATS, GAP, on_air, pattern

LINKS = {
    "ofdm": (["--modem", "qam-64"], ["--code", "ldpc-5/6"]),
    "single-carrier": (["--waveform", "single-carrier", "--modem", "qam-64"], ["--code", "none"]),
    "wifi": (["--waveform", "wifi"], ["--data-rate", 54]),
}
QAM = "--modem", "qam-64"
FORMAT = FORMATS["ofdm"]()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def drawn(monkeypatch):
    """The samples and the figure of each frame that is drawn."""
    calls, draw = [], frame_plots.draw

    def noting(labelled, format, samples, *rest):
        calls.append((samples, draw(labelled, format, samples, *rest)))
        return calls[-1][1]

    monkeypatch.setattr(frame_plots, "draw", noting)
    return calls


@pytest.mark.parametrize("name", LINKS)
def test_a_link_on_which_every_frame_fails_is_measured_listed_and_drawn(name, drawn):
    both, sending = LINKS[name]
    sizes = "--packets", 6, "--packet-size", 200
    assert neuralphy("tx", "--test-pattern", *sizes, "--to", "sent.cf32", *both, *sending).code == 0
    sent = np.fromfile("sent.cf32", np.complex64)
    heard = np.stack([channels.AWGN(0.008)(sent, seed) for seed in (0, 1)], axis=1)
    np.save("air.npy", heard)

    result = neuralphy("rx", "--from", "air.npy", "--dataset", "frames", *both)
    assert result.code == 0, result.err
    records = dataset.load("frames")
    assert [bytes(x["payload"]) for x in records] == [pattern_payload(n, 200) for n in range(6)]
    errors = [np.unpackbits(x["payload"] ^ x["decoded_payload"]).sum() for x in records]
    figures = f"BLER 1 (6 of 6), BER {sum(errors) / 9600:.3g} (raw"
    assert figures in result.err
    assert 3 < float(re.search(r"GMI (\S+)", result.err)[1]) < 5.7

    listed = neuralphy("inspect", "air.npy", *both)
    lines = [line.split() for line in listed.out.splitlines()[1:]]
    assert [(int(line[1]), int(line[9])) for line in lines] == list(
        zip(records.table["start"], errors, strict=True)
    )
    assert figures in listed.err

    assert neuralphy("inspect", "air.npy", "--frame", 4, *both).out == "Saved frame-4.png\n"
    ((samples, figure),), row = drawn, records[4]
    np.testing.assert_array_equal(samples.T, heard[row["start"] :][: row["length"]])
    assert sum(bool(axes.lines or axes.patches) for axes in figure.axes) == 6


def test_frames_with_no_payload_are_listed_and_drawn(drawn):
    bursts = pattern(FORMAT, [100] * 3)
    bursts[1][240:480] = 0
    on_air(bursts, 30)[0, : -GAP // 2 - 100].tofile("air.cf32")
    lines = neuralphy("inspect", "air.cf32", "--failed", *QAM).out.splitlines()[1:]
    assert [line.split(": ")[1] for line in lines] == [
        "its header could not be read",
        "the samples ended in it",
    ]
    for index in 1, 2:
        assert neuralphy("inspect", "air.cf32", "--frame", index, *QAM).code == 0
    assert [len(figure.axes) for _, figure in drawn] == [6, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tx --to x.cf32", "give a FILE"),
        ("tx air.cf32 --packets 3 --to x.cf32", "give a FILE"),
        ("tx air.cf32 --test-pattern --to x.cf32", "takes no FILE"),
        ("tx --test-pattern --packets 0.5 --to x.cf32", "whole number"),
        ("tx --test-pattern --packet-size 0 --to x.cf32", "cannot be sent"),
        ("tx --test-pattern --waveform wifi --packet-size 4 --to x.cf32", "FCS"),
        ("rx --from air.cf32 --dataset frames.npz", "name it frames"),
        ("rx --from air.cf32 --dataset -", "standard output"),
        ("rx frames --from air.cf32 --dataset frames", "a folder of its own"),
        ("rx --from air.cf32 --waveform single-carrier --dataset frames", "no frame was found"),
        ("inspect air.cf32 --waveform single-carrier", "no frame was found"),
        ("inspect air.cf32 --frame 2", "has frames 0 to 1"),
        ("inspect air.cf32 -o x.png", "--frame"),
        ("inspect air.cf32 --frame 0 -o x.csv", "a picture's name"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(arguments, cause, tmp_path):
    on_air(pattern(FORMAT, [40] * 2), 30).tofile("air.cf32")
    result = neuralphy(*arguments.split())
    assert result.code == 1
    assert cause in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["air.cf32"]


def assert_holds_the_first_frames(least):
    records = dataset.load("frames")
    assert len(records) >= least
    for number, record in enumerate(records):
        assert bytes(record["payload"]) == pattern_payload(number, 100)
        np.testing.assert_array_equal(record["llrs"] > 0, record["bits"])
    return len(records)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_frames_survive_a_signal(stop, tmp_path):
    with start("rx", "--from", "-", "--dataset", "frames", *QAM, stdin=-1) as process:
        process.stdin.write(on_air(pattern(FORMAT, [100] * 40), 40).tobytes())
        process.stdin.flush()
        wait_until(lambda: (tmp_path / "frames/cells.npy").exists() and len(dataset.load("frames")))
        process.send_signal(stop)
        assert process.wait(30) == (0 if stop == signal.SIGINT else -stop)
    assert_holds_the_first_frames(1)


def test_the_frames_that_fit_survive_a_full_disk():
    on_air(pattern(FORMAT, [100] * 900), 40).tofile("air.cf32")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2)"
    with start("rx", "--from", "air.cf32", "--dataset", "frames", *QAM, after=limit) as process:
        message = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 1
    assert f"ends after {assert_holds_the_first_frames(100)} frames" in message


def test_the_block_writes_what_the_command_does():
    samples = on_air(pattern(FORMAT, [100, 60] * 4), [30, 6] * 4, antennas=2)[:, :-300]
    np.save("air.npy", samples.T.copy())
    assert neuralphy("rx", "--from", "air.npy", "--dataset", "command", *QAM).code == 0
    flowgraph, sink = gr.top_block(), blocks.dataset_sink("block", FORMAT, antennas=2)
    for port, row in enumerate(samples):
        flowgraph.connect(source(row), (sink, port))
    run(flowgraph)

    assert "BLER 0.429 (3 of 7)" in sink.summary()
    ours, theirs = dataset.load("block"), dataset.load("command")
    assert ours.table["status"].tolist() == theirs.table["status"].tolist()
    assert set(ours.table["status"]) == {"delivered", "failed", "dropped"}
    for name in "bits", "payload", "places":
        np.testing.assert_array_equal(ours.arrays[name], theirs.arrays[name])
    np.testing.assert_allclose(ours.arrays["cells"], theirs.arrays["cells"], atol=1e-3)
