"""A dataset from a simulated link."""

import tempfile
from typing import Any

import numpy as np

from neuralphy.arrays import Seed
from neuralphy.channels import ChannelLike
from neuralphy.dataset.collector import Collector
from neuralphy.dataset.records import Records, load
from neuralphy.errors import InputError, finite, integer
from neuralphy.evaluate.link_trial import LinkTrial
from neuralphy.files import PathLike
from neuralphy.link import Format, Receiver, Transmitter
from neuralphy.modem.metrics import SNR_LIMIT_DB

_FRAMES_AN_SNR = 8
_MOST_FRAMES = 10**8


def simulate(
    format: Format,
    channel: ChannelLike = "awgn",
    snr_db: float | tuple[float, float] = 10.0,
    frames: int = 1000,
    *,
    seed: Seed = 0,
    path: PathLike | None = None,
    force: bool = False,
    **link: Any,
) -> Records:
    """What the receiver finds of so many pattern frames, each with its own draw of `channel`.

    `snr_db` is one value, or the ends of a uniform range. `link` holds other arguments of
    `evaluate.LinkTrial`, such as `packet_bytes`, `antennas` and `doppler`. The frames are kept in
    the dataset `path`, or else in temporary files that go when the result does.

    >>> from neuralphy.ofdm import FrameFormat
    >>> records = simulate(FrameFormat(modem="qam-16"), "multipath", (20, 30), 16, antennas=2)
    >>> len(records), records[0]["cells"].shape, records[0]["bits"].shape
    (16, (11, 2, 64), (200, 4))
    """
    if path is None:
        with tempfile.TemporaryDirectory() as folder:
            kept = simulate(format, channel, snr_db, frames, seed=seed, path=folder, **link)
            return Records(kept.table, kept.arrays)
    trial, rng = LinkTrial(format, channel=channel, **link), np.random.default_rng(seed)
    frames, snrs_db = integer("frames", frames, 1, _MOST_FRAMES), _range(snr_db)
    transmitter = Transmitter(format, level=trial.level, test_pattern=True)
    transmitter.number = int(rng.integers(format.codec.numbers))
    receiver = Receiver(format, trial.estimator, keep_symbols=True, antennas=trial.antennas)
    note = f"Simulated: {trial.name}, {trial.setting}, {snrs_db[0]:g} to {snrs_db[1]:g} dB"
    with Collector(format, path, force, note) as collector:
        for first in range(0, frames, trial.batch):
            count = min(trial.batch, frames - first)
            bursts = np.array(transmitter.bursts([bytes(trial.packet_bytes)] * count))
            parts = np.array_split(bursts, -(-count // _FRAMES_AN_SNR))
            receiver.process(np.hstack([trial.heard(x, rng.uniform(*snrs_db), rng) for x in parts]))
            collector.add(receiver.frames)
        receiver.flush()
        collector.add(receiver.frames)
    if not receiver.counters.found:
        raise InputError(f"no frame was found at up to {snrs_db[1]:g} dB; raise snr_db")
    return load(path)


def _range(snr_db: Any) -> tuple[float, float]:
    ends = [finite("snr_db", value) for value in np.ravel(snr_db).tolist()]
    if len(ends) not in (1, 2) or max(map(abs, ends)) > SNR_LIMIT_DB:
        raise InputError(
            f"snr_db is one value or the two ends of a range, within ±{SNR_LIMIT_DB:g} dB; "
            f"not {snr_db!r}"
        )
    return min(ends), max(ends)
