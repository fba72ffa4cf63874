import json
import os
import re
import struct
import tarfile
import threading
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sigmf
from scipy import signal
from scipy.io import wavfile

from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError
from neuralphy.radio.datatypes import Datatype
from neuralphy.radio.recordings import read_recording
from neuralphy.radio.resampling import Resampler, converted
from support.commands import neuralphy, start
from support.data import shared_file

RAMP = (np.arange(-50, 50) + 1j * np.arange(50, -50, -1)).astype(np.complex64) / 64


def samples_of(name):
    return np.concatenate([chunk.samples for chunk in read_recording(name).chunks], axis=-1)


def pair(name, data, captures=({"sample_start": 0},), **fields):
    """Write a SigMF pair with no annotations, from fields that lack their "core:"."""

    def core(section):
        return {f"core:{key}": value for key, value in section.items()}

    fields = core({"datatype": "cf32_le", "version": "1.0.0"} | fields)
    paths = Path(f"{name}.sigmf-meta"), Path(f"{name}.sigmf-data")
    paths[0].write_text(json.dumps({"global": fields, "captures": [*map(core, captures)]}))
    paths[1].write_bytes(bytes(data))
    return paths


def archive(name, *paths):
    if name.endswith("zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
            for path in paths:
                file.write(path, f"{path.stem}/{path}")
    else:
        with tarfile.open(name, "w:" + name.partition(".sigmf")[2].lstrip(".")) as file:
            for path in paths:
                file.add(path, f"{path.stem}/{path}")
    for path in paths:
        path.unlink()
    return name


def wide(burst, offset=300e3):
    """A 1 MS/s link as a 2.4 MS/s radio hears it, off centre and beside the radio's DC."""
    x = signal.resample_poly(burst, 12, 5)
    x = x * np.exp(2j * np.pi * offset / 2.4e6 * np.arange(len(x)))
    return (x + 0.003 * complex_normal(np.random.default_rng(0), x.shape)).astype(np.complex64)


@pytest.mark.parametrize("variant", ["big-endian", "cu8", "bom", "header", "cut", "archive"])
def test_recordings_as_other_programs_save_them(sent, variant):
    neuralphy("tx", "sent", "--to", "a.sigmf-meta")
    name, meta, data = "a.sigmf-meta", Path("a.sigmf-meta"), Path("a.sigmf-data")
    metadata, parts = json.loads(meta.read_text()), np.fromfile(data, "<f4")
    if variant == "big-endian":
        metadata["global"]["core:datatype"] = "cf64_be"
        parts.astype(">f8").tofile(data)
    elif variant == "cu8":
        metadata["global"]["core:datatype"] = "cu8"
        np.rint(127.5 + 127 * parts).astype("u1").tofile(data)
    elif variant == "header":
        metadata["global"]["core:dataset"] = "a.bin"
        metadata["captures"][0]["core:header_bytes"] = 3
        data.rename("a.bin").write_bytes(b"abc" + parts.tobytes())
    elif variant == "cut":
        data.write_bytes(parts.tobytes()[:-3])
    meta.write_text(json.dumps(metadata), "utf-8-sig" if variant == "bom" else "utf-8")
    if variant == "archive":
        with tarfile.open(name := "a.sigmf", "w") as archive:
            archive.add(meta, f"a/{meta}")
            archive.add(data, f"a/{data}")
    assert neuralphy("rx", "got", "--from", name).code == 0
    assert Path("got").read_bytes() == sent


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "datatype", ["cf32", "cf64_be", "ci32_le", "cu32_be", "ci16_be", "cu16_le", "ci8", "cu8"]
)
def test_every_datatype_reads_as_in_sigmf_python(sent, datatype, channels):
    x = np.stack([RAMP * 1j**turn for turn in range(channels)])
    pair("a", Datatype.named(datatype).encode(x), datatype=datatype, num_channels=channels)
    assert np.array_equal(samples_of("a"), sigmf.sigmffile.fromfile("a").read_samples().T)
    assert np.array_equal(samples_of("a"), x.squeeze())


@pytest.mark.parametrize(
    ("captures", "data"),
    [
        ([{"frequency": 1e8}], bytes(RAMP)),
        ([], bytes(RAMP)),
        ([{"sample_start": 10}, {"sample_start": 30, "global_index": 900}], bytes(RAMP)),
        (
            [{"sample_start": 0, "header_bytes": 3}, {"sample_start": 40, "header_bytes": 5}],
            b"abc" + bytes(RAMP[:40]) + b"defgh" + bytes(RAMP[40:]),
        ),
    ],
    ids=["SDRangel", "none", "late start", "headers between"],
)
def test_any_captures_give_all_the_samples(sent, captures, data):
    pair("a", data, captures)
    assert np.array_equal(samples_of("a"), RAMP)


@pytest.mark.parametrize("name", ["x.sigmf", "x.sigmf.gz", "x.sigmf.xz", "x.sigmf.zip"])
def test_an_archive_with_two_recordings_offers_a_choice(sent, name):
    archive(name, *pair("a", RAMP), *pair("b", Datatype("i", 1).encode(-RAMP), datatype="ci8"))
    with pytest.raises(InputError, match=f"'a', 'b'; choose one, as in {name}/a"):
        read_recording(name)
    assert np.array_equal(samples_of(f"{name}/a"), RAMP)
    assert np.array_equal(samples_of(f"{name}/b"), -RAMP)
    Path(name).write_bytes(Path(name).read_bytes()[:150])
    with pytest.raises(InputError, match="not valid SigMF"):
        read_recording(name)


def test_a_collection_offers_a_choice(sent):
    pair("a", RAMP), pair("b", -RAMP)
    sigmf.SigMFCollection(["a.sigmf-meta", "b.sigmf-meta"]).tofile("c")
    assert "choose one" in neuralphy("rx", "--from", "c.sigmf-collection").err
    assert np.array_equal(samples_of("c.sigmf-collection/b"), -RAMP)


def test_a_blue_file_is_read_through_sigmf_python(sent):
    header = bytearray(512)
    struct.pack_into("<4s4s4s20xddi2s", header, 0, b"BLUE", b"EEEI", b"EEEI", 512, 800, 1000, b"CF")
    struct.pack_into("<dd", header, 256, 0, 1e-6)
    Path("a.tmp").write_bytes(header + bytes(RAMP))
    assert np.array_equal(samples_of("a.tmp"), RAMP)
    assert read_recording("a.tmp").rate == pytest.approx(1e6)


@pytest.mark.parametrize("kind", ["u1", "i2", "24 bits", "i4", "f4", "f8", "cut", "streamed"])
def test_a_wav_file_is_i_and_q(sent, kind):
    name, parts = "SDRSharp_20250101_120000Z_433920000Hz_IQ.wav", RAMP.view("f4").reshape(-1, 2)
    scales = {"u1": 2**7, "i4": 2**31, "f4": 1, "f8": 1}
    stored = (parts + (kind == "u1")) * scales.get(kind, 2**15)
    wavfile.write(name, 2_400_000, stored.astype(kind if kind in scales else "i2"))
    data = bytearray(Path(name).read_bytes())
    if kind == "24 bits":
        data[34], data[40:44] = 24, struct.pack("<I", 600)
        data[44:] = (parts * 2**23).astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()
    elif kind in ("cut", "streamed"):
        data[40:44] = struct.pack("<I", 5000 if kind == "cut" else 0)
    Path(name).write_bytes(data + (b"\1" if kind in ("cut", "streamed") else b"LIST\0\0\0\0"))
    source = read_recording(name)
    assert (source.rate, source.frequency) == (2.4e6, 433.92e6)
    assert np.array_equal(samples_of(name), RAMP)


@pytest.mark.parametrize(("name", "dtype"), [("a.f32", "f4"), ("a.s16", "i2"), ("a.i8", "i1")])
def test_a_suffix_may_name_the_type_of_i_and_q(sent, burst, name, dtype):
    assert neuralphy("tx", "sent", "--to", name).code == 0
    parts = np.fromfile(name, dtype).astype(float)
    assert np.corrcoef(parts, burst.view("f4"))[0, 1] > 0.999
    assert neuralphy("rx", "got", "--from", name).code == 0


def test_other_formats_are_read_or_named(sent):
    np.save("a", RAMP.astype(np.complex128))
    assert np.array_equal(samples_of("a.npy"), RAMP)
    np.save("real", RAMP.real)
    wavfile.write("mono.wav", 8000, RAMP.real)
    Path("cut.wav").write_bytes(Path("mono.wav").read_bytes()[:30])
    Path("a.mat").write_bytes(bytes(800))
    for name, words in {
        "real.npy": "holds float32",
        "mono.wav": "need a pair",
        "cut.wav": "cut short",
        "a.mat": "not SigMF, WAV",
    }.items():
        assert words in neuralphy("rx", "--from", name).err


@pytest.mark.parametrize(
    ("metadata", "data", "message"),
    [
        ('{"global": {"core:datatype": "cf32_le"}}', None, "a.sigmf-data is missing"),
        ('{"global": {"core:datatype": "cf32_le"}}', b"", "holds no samples"),
        ('{"global": {"core:datatype": "fc32"}}', bytes(8), "unknown datatype"),
        ('{"global": {}}', bytes(8), "lacks 'core:datatype'"),
        ('{"global": {"core:datatype": "ci8", "core:num_channels": 0}}', bytes(8), "num_channels"),
        ('{"global": ', bytes(8), "not valid SigMF"),
        ("[]", bytes(8), "not valid SigMF"),
    ],
)
def test_a_broken_recording_is_named(sent, metadata, data, message):
    Path("a.sigmf-meta").write_text(metadata)
    if data is not None:
        Path("a.sigmf-data").write_bytes(data)
    assert message in neuralphy("rx", "got", "--from", "a.sigmf-meta").err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sigmf_logo.sigmf-meta", "real (ri16_le) and it has 2 channels"),
        ("wifi_usrp.sigmf-meta", "0 frames"),
    ],
)
def test_outside_recordings_yield_no_file(sent, name, message):
    result = neuralphy("rx", "got", "--from", shared_file(name))
    assert (result.code, Path("got").exists()) == (1, False)
    assert message in result.err


@pytest.mark.parametrize("ratio", [1 / 2.4, 0.8, 1e6 / 2_048_000, 1 / 50, 3, 2_083_334 / 1e6])
def test_resampling_gives_the_same_tones_however_the_stream_is_cut(ratio):
    rng, resampler = np.random.default_rng(0), Resampler(ratio)
    ratio, lower = float(resampler.ratio), min(1, ratio)
    kept = rng.uniform(-0.44, 0.44, 3) * lower

    def tones(times, frequencies):
        return np.exp(2j * np.pi * np.outer(times, frequencies)).sum(axis=1).astype(np.complex64)

    x = tones(np.arange(60_000), [*kept, *[0.55 * lower] * (ratio < 1)])
    pieces = np.split(x, np.sort(rng.integers(len(x), size=9)))
    y = np.concatenate([*map(resampler, pieces), resampler.flush()])
    assert len(y) == np.ceil(len(x) * resampler.ratio)
    assert np.abs(y - tones(np.arange(len(y)) / ratio, kept))[500:-500].max() < 1e-3


def test_a_recording_is_tuned_and_resampled_only_when_asked(sent, burst):
    pair("a", wide(burst), [{"sample_start": 0, "frequency": 915e6}], sample_rate=2.4e6)
    advice = neuralphy("rx", "got", "--from", "a").err
    assert float(advice.rpartition("try --frequency ")[2].split(",")[0]) == pytest.approx(
        915.3e6, abs=15e3
    )
    assert "near 1e+06" in advice
    link = "--rate", 1e6, "--frequency", 915.3e6
    assert neuralphy("rx", "got", "--from", "a", *link, "--record", "b").code == 0
    assert Path("got").read_bytes() == sent
    assert (read_recording("b").rate, read_recording("b").frequency) == (1e6, 915.3e6)


@pytest.mark.parametrize("value", [None, "", "unknown", float("nan"), []])
def test_figures_that_are_unknown_count_as_left_out(sent, value):
    capture = {"sample_start": "0", "frequency": value, "global_index": value}
    name = pair("a", RAMP, [capture], sample_rate=value or 0, num_channels=None)[0]
    source = read_recording(name)
    assert (source.rate, source.frequency) == (None, None)
    assert np.array_equal(samples_of(name), RAMP)


def test_a_recording_with_no_centre_is_tuned_by_an_offset(sent, burst):
    name = pair("a", wide(burst), sample_rate=2.4e6)[0]
    advice = neuralphy("rx", "got", "--from", name).err
    offset = re.search(r"try --frequency (\d+)", advice)[1]
    assert neuralphy("rx", "got", "--from", name, "--rate", 1e6, "--frequency", offset).code == 0


def test_a_baseband_recording_is_tuned_by_an_offset(sent, burst):
    wide(burst, -300e3).tofile("a")
    described = "--source-rate", 2.4e6, "--source-frequency", 0
    assert (
        neuralphy("rx", "got", "--from", "a", *described, "--rate", 1e6, "--freq", -3e5).code == 0
    )


@pytest.mark.parametrize("name", ["a.wav", "a.npy", "a.sigmf-meta", "a.sigmf.gz", "a.sigmf.zip"])
def test_a_damaged_header_gives_samples_or_a_message(sent, name):
    wavfile.write("a.wav", 1000, RAMP.view("f4").reshape(-1, 2))
    np.save("a", RAMP)
    paths = pair("a", RAMP, [{"sample_start": 0, "frequency": 1e8}], sample_rate=1e6)
    if name.endswith(("gz", "zip")):
        archive(name, *paths)
    whole, rng = np.fromfile(name, np.uint8), np.random.default_rng(0)
    for _ in range(150):
        damaged = whole[: rng.choice([len(whole), rng.integers(len(whole))])].copy()
        places = rng.integers(max(1, len(damaged) if "sigmf" in name else 70), size=2)
        damaged[places[places < len(damaged)]] = rng.choice([0, 48, 57, 255, rng.integers(256)])
        damaged.tofile(name)
        with suppress(InputError, OSError):
            assert all(chunk.samples.dtype == np.complex64 for chunk in read_recording(name).chunks)


def test_a_recording_that_was_retuned_is_followed(sent, burst):
    cut = np.flatnonzero(burst == 0)[800]
    first, second = wide(burst[:cut], 300e3), wide(burst[cut:], -500e3)
    captures = [
        {"sample_start": 0, "frequency": 915e6},
        {"sample_start": len(first), "frequency": 915.8e6},
    ]
    pair("a", np.concatenate([first, second]), captures, sample_rate=2.4e6)
    assert neuralphy("rx", "got", "--from", "a", "--rate", 1e6, "--frequency", 915.3e6).code == 0


def test_a_compressed_recording_is_converted_in_flat_memory(sent):
    archive("a.sigmf.gz", *pair("a", bytes(40_000_000), datatype="ci8", sample_rate=4e6))
    tracemalloc.start()
    count = sum(chunk.count for chunk in converted(read_recording("a.sigmf.gz"), 1e6, None).chunks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5_000_000
    assert peak < 30e6


def test_rtl_sdrs_bytes_come_through_a_fifo_in_any_pieces(sent, burst):
    data = bytes(Datatype.named("cu8").encode(wide(burst)))
    os.mkfifo("fifo")

    def write():
        with suppress(BrokenPipeError), Path("fifo").open("wb", buffering=0) as fifo:
            for first in range(0, len(data), 4099):
                fifo.write(data[first : first + 4099])

    described = "--datatype", "cu8", "--source-rate", 2.4e6, "--source-frequency", 915e6
    writer = threading.Thread(target=write)
    writer.start()
    result = neuralphy("rx", "got", "--from", "fifo", *described, "--rate", 1e6, "--freq", 915.3e6)
    writer.join()
    assert (result.code, Path("got").read_bytes()) == (0, sent)


def test_tx_pipes_into_rx(sent):
    with (
        start("tx", "sent", "--to", "-", "--repeat", 1000, "--datatype", "ci8") as tx,
        start("rx", "-", "--from", "-", "--datatype", "ci8", stdin=tx.stdout) as rx,
    ):
        tx.stdout.close()
        assert rx.communicate(timeout=60)[0] == sent
        assert (tx.wait(60), rx.returncode) == (0, 0)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: Datatype.named("cu8").encode(x + 0.01), "Try --datatype cu8"),
        (np.zeros_like, "all of them zero"),
        (lambda x: np.sign(x.view("f4")[::-1]).astype("f4"), "Lower the receiver's gain"),
        (
            lambda x: (np.random.default_rng(0).normal(size=x.size * 2) / 141).astype("f4"),
            "-40.0 dBFS",
        ),
        (lambda x: np.random.default_rng(0).permutation(x.reshape(-1, 80)), "fills the band"),
        (wide, "give --source-rate"),
    ],
)
def test_when_there_is_no_frame_rx_says_what_it_saw(burst, spoil, words):
    Path("a").write_bytes(bytes(spoil(burst)))
    assert words in neuralphy("rx", "--from", "a").err
