import signal
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

from neuralphy.radio.recordings import read_recording
from support.commands import limit_files_to, neuralphy, start
from support.data import shared_file

WIFI = "--waveform", "wifi"


def frames_of(pcap):
    """The MAC frames of a capture, each checked against its FCS. It must end on a whole record."""
    assert struct.unpack_from("<I", pcap, 20) == (127,)
    frames, at = [], 24
    while at < len(pcap):
        size, radiotap = struct.unpack_from("<8xI6xH", pcap, at)
        frames.append(pcap[at + 16 + radiotap : (at := at + 16 + size)])
        assert zlib.crc32(frames[-1]) == 0x2144DF1C
    assert at == len(pcap)
    return frames


def test_the_real_captures_become_a_pcap_and_a_list(sent):
    result = neuralphy("rx", "frames.pcap", *WIFI, "--from", shared_file("wifi_frames.sigmf-meta"))
    assert result.code == 0, result.err
    assert len(frames_of(Path("frames.pcap").read_bytes())) == len(result.out.splitlines()) >= 130
    assert "48 Mb/s" in result.out


def test_a_wider_recording_is_brought_to_20_ms_per_second(sent):
    source = read_recording(shared_file("wifi_frames.sigmf-meta"))
    x = resample_poly(np.concatenate([chunk.samples for chunk in source.chunks]), 2, 1)
    (x * np.exp(2j * np.pi * 0.2 * np.arange(len(x)))).astype(np.complex64).tofile("wide")
    described = "--source-rate", 40e6, "--source-frequency", 5172e6
    result = neuralphy("rx", *WIFI, "--from", "wide", *described, "--frequency", 5180e6)
    assert len(result.out.splitlines()) >= 130


@pytest.mark.parametrize(("options", "shown"), [([], 6), (["--rate", 10e6, "--data-rate", 27], 27)])
def test_a_file_crosses_wifi(sent, options, shown):
    assert neuralphy("tx", "sent", "--to", "a.sigmf-meta", *WIFI, *options).code == 0
    assert neuralphy("rx", "got", "--from", "a", *WIFI).code == 0
    assert Path("got").read_bytes() == sent
    lines = neuralphy("rx", "--from", "a", *WIFI).out.splitlines()
    assert len(lines) == 14
    assert all(f" {shown} Mb/s" in line and "Data" in line for line in lines)


def test_a_capture_keeps_its_frames_after_a_signal_or_on_a_full_disk(sent):
    neuralphy("tx", "sent", "--to", "a.cf32", *WIFI)
    with start("rx", "a.pcap", "--from", "-", *WIFI, stdin=subprocess.PIPE) as rx:
        rx.stdin.write(Path("a.cf32").read_bytes()[:600_000])
        rx.stdin.flush()
        assert b"Data" in rx.stdout.readline()
        rx.send_signal(signal.SIGHUP)
        assert rx.wait(60) == 0
    assert frames_of(Path("a.pcap").read_bytes())
    with start("rx", "b.pcap", "--from", "a.cf32", *WIFI, after=limit_files_to(4000)) as rx:
        assert b"stops early" in rx.communicate(timeout=60)[1]
    assert len(frames_of(Path("b.pcap").read_bytes())) == 3
    with start("rx", "-", "--from", "a.cf32", *WIFI) as rx:
        assert len(frames_of(rx.communicate(timeout=60)[0])) == 14
