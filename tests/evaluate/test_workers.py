import contextlib
import csv
import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tracemalloc

import pytest

from neuralphy.errors import InputError
from neuralphy.evaluate import ModemTrial, sweep, workers
from neuralphy.modem import qam, write_points
from support import commands
from support.flowgraphs import wait_until

SETTINGS = {"snr_db": [4, 17, 19, 30], "errors": 500, "limit": 3e6, "seed": 11}


def trial():
    return ModemTrial("qam-16", "phase_noise(0.01)", ["ber", "gmi"])


@pytest.fixture(scope="module")
def expected():
    return sweep(trial(), **SETTINGS, jobs=1)


def once_under_way(action):
    """A progress callback that acts once, when the sweep is partly done."""
    acted = []

    def progress(done):
        if 0.3 < done < 1 and not acted:
            acted.append(done)
            action()

    return progress, acted


def test_the_seed_matters_and_the_other_points_do_not(expected):
    alone = SETTINGS | {"snr_db": 17}
    assert sweep(trial(), **alone, jobs=1) == expected[1::4]
    assert sweep(trial(), **alone | {"seed": 12}, jobs=1) != expected[1::4]


def test_local_processes_give_the_same_numbers_though_one_is_killed(expected):
    def kill_one():
        pool = [child for child in multiprocessing.active_children() if "Loky" in child.name]
        os.kill(pool[0].pid, signal.SIGKILL)

    progress, acted = once_under_way(kill_one)
    assert sweep(trial(), **SETTINGS, jobs=2, progress=progress) == expected
    assert acted


@contextlib.contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_dask_cluster_gives_the_same_numbers_though_a_worker_is_killed(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    worker = ["worker", "--scheduler-file", contact, "--nthreads", 1, "--no-nanny"]
    worker += ["--local-directory", tmp_path]
    with (
        dask("scheduler", "--port", 0, "--scheduler-file", contact) as scheduler,
        dask(*worker) as victim,
        dask(*worker),
    ):
        with distributed.Client(scheduler_file=str(contact), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            address = client.scheduler.address
        progress, acted = once_under_way(victim.kill)
        assert sweep(trial(), **SETTINGS, scheduler=address, progress=progress) == expected
        assert acted

        progress, _ = once_under_way(scheduler.terminate)
        with pytest.raises(ConnectionError, match="scheduler"):
            sweep(trial(), **SETTINGS | {"limit": 1e12}, scheduler=address, progress=progress)


def test_a_scheduler_that_is_not_there(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            sweep(trial(), 0, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")


def test_the_dashboards_address_is_refused_at_once():
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="write tcp://HOST:PORT"):
            sweep(trial(), 0, scheduler=f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_an_interrupted_sweep_resumes_where_it_was(expected, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    settings = SETTINGS | {"jobs": 1, "checkpoint": tmp_path / "sums"}
    progress, acted = once_under_way(interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(trial(), **settings, progress=progress)
    seen = []
    assert sweep(trial(), **settings, progress=seen.append) == expected
    assert seen[0] >= acted[0]
    # Another modem must not take up these sums.
    other = sweep(
        ModemTrial("16psk", "phase_noise(0.01)", ["ber", "gmi"]), **settings | {"snr_db": 4}
    )
    assert other[0].value != expected[0].value


@pytest.mark.parametrize("text", ["my notes", "[1]", '{"format": "other", "points": {}}'])
def test_a_foreign_file_is_not_taken_for_a_checkpoint(tmp_path, text):
    (tmp_path / "sums").write_text(text)
    with pytest.raises(InputError, match="not a sweep's checkpoint"):
        sweep(trial(), 0, jobs=1, checkpoint=tmp_path / "sums")
    assert (tmp_path / "sums").read_text() == text


def test_memory_does_not_grow_with_the_symbols():
    def peak(limit):
        tracemalloc.start()
        sweep(ModemTrial("qam-64", "gain(0)"), 40, limit=limit, jobs=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1e7) < 1.5 * peak(1e5)


def test_the_command_resumes_after_being_killed(tmp_path):
    output, checkpoint = tmp_path / "a.csv", tmp_path / "a.csv.resume"
    arguments = ["evaluate", "qpsk", "--limit", "1e12", "-j", "1", "-o", output, "--snr-db"]
    with subprocess.Popen([sys.executable, "-m", "neuralphy", *arguments, "0,40"]) as process:
        try:
            wait_until(checkpoint.exists)
        finally:
            process.kill()
    assert not output.exists()
    assert any(sums[0] for sums in json.loads(checkpoint.read_text())["points"].values())
    result = commands.neuralphy(*arguments, "0")
    assert "Resuming" in result.err
    assert (output.exists(), checkpoint.exists()) == (True, False)


def test_the_command_writes_csv_and_a_picture_in_which_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = '=$\\x{$,"1".csv'
    write_points(qam(4), name)
    arguments = ["evaluate", name, "--snr-db=-2:2:2,40", "--metric", "ber,gmi", "--limit", "1e4"]
    assert commands.neuralphy(*arguments, "-j", 1).code == 0
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [(row["name"], row["metric"], row["snr_db"]) for row in rows] == [
        (f"'{name}", metric, snr) for metric in ("ber", "gmi") for snr in ("-2", "0", "2", "40")
    ]
    assert all(float(row["low"]) <= float(row["value"]) <= float(row["high"]) for row in rows)
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in commands.neuralphy(*arguments).err


@pytest.mark.parametrize(
    ("subjects", "metric"),
    [(["ls", "lmmse", "--pilots=-24..24/4"], "nmse"), (["ofdm", "ofdm:qpsk:3/4"], "loss")],
)
def test_the_command_takes_estimators_and_links(tmp_path, subjects, metric):
    options = ["--profile", "EPA", "--snr-db", 10, "--limit", 20, "-j", 1, "-o", tmp_path / "a.csv"]
    assert commands.neuralphy("evaluate", *subjects, *options).code == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [(row["name"], row["metric"], row["channel"][:3]) for row in rows] == [
        (subject, metric, "EPA") for subject in subjects[:2]
    ]


@pytest.mark.parametrize(
    ("arguments", "names", "metrics"),
    [
        ("qpsk --code ldpc-1/2,3/4 --block-bits 200", ["qpsk ldpc-1/2", "qpsk 3/4"], 2),
        ("qpsk --waveform single-carrier --samples-per-symbol 2", ["qpsk"], 1),
        ("wifi wifi:54 --packet-bytes 500", ["wifi", "wifi:54"], 1),
        ("single-carrier:qpsk:1/2 ofdm --antennas 2", ["single-carrier:qpsk:1/2", "ofdm"], 1),
    ],
)
def test_the_command_takes_codes_and_waveforms(tmp_path, arguments, names, metrics):
    options = ["--ebn0-db", 25, "--limit", 5, "-j", 1, "-o", tmp_path / "a.csv"]
    assert commands.neuralphy("evaluate", *arguments.split(), *options).code == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [(row["name"], row["ebn0_db"], row["value"]) for row in rows] == [
        (name, "25", "0") for name in names for _ in range(metrics)
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["qpsk", "ls"], "one kind"),
        (["qpsk", "--profile", "EPA"], "ofdm:MODEM"),
        (["ls", "--metric", "ber"], "not by ber"),
        (["qpsk", "--snr-db", "10:0:1"], "FIRST:LAST:STEP"),
        (["qpsk", "--snr-db", "0:10:0"], "FIRST:LAST:STEP"),
        (["qpsk", "--snr-db", "0:1e9"], "1,000 at most"),
        (["qpsk", "-o", "a.png"], "ends in .csv"),
        (["ofdm:qpsk:7/8"], "code must be one of"),
        (["ofdm", "--offset", "400", "400"], "at most 250 samples"),
        (["ofdm", "--offset", "-400", "0"], "at most 250 samples"),
        (["ofdm", "--delay-spread", "20", "2000"], "at most 250 samples"),
        (["ofdm", "--profile", "ETU", "--sample-rate", "1e8"], "at most 250 samples"),
        (["ls", "--offset", "400", "400"], "less than the FFT size"),
        (["ofdm", "--carrier-offset", "3"], "-0.5 to 0.5"),
        (["ofdm", "--doppler", "250"], "cycles in 80 samples"),
        (["ofdm", "--antennas", "9"], "1 to 8"),
        (["ofdm", "--snr-from", "saturation"], "needs an amplifier"),
        (["ofdm", "--waveform", "single-carrier"], "names its waveform"),
        (["ofdm", "--rolloff", "0.3"], "for the single-carrier"),
        (["wifi:qpsk"], "wifi:RATE"),
        (["wifi:7"], "6, 9, 12"),
        (["ls", "--ebn0-db", "3"], "no Eb/N0"),
        (["ls", "--doppler", "0.01"], "ofdm --estimator"),
        (["qpsk", "--snr-db", "3", "--ebn0-db", "3"], "not both"),
        (["qpsk", "--metric", "bler"], "needs --code"),
        (["qpsk", "--code", "ldpc-1/5", "--block-bits", "4000"], "12 to 3,840"),
        (["qpsk", "--channel", "multipath"], "ofdm:MODEM"),
        (["qpks"], "unknown model"),
    ],
)
def test_bad_commands(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in commands.neuralphy("evaluate", *arguments).err
    assert not list(tmp_path.iterdir())
