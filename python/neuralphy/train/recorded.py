"""Learning from a recording of frames. The last fifth of them is held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from neuralphy.arrays import Array, Seed, to_coordinates
from neuralphy.errors import InputError, one_of
from neuralphy.files import PathLike
from neuralphy.information import PlaneLog
from neuralphy.link import Format, Packet, Receiver
from neuralphy.modem import Modem
from neuralphy.ofdm.estimators import Estimator
from neuralphy.ofdm.grid import Grid
from neuralphy.ofdm.reception.channel import preamble_grid
from neuralphy.ofdm.waveform import OfdmFormat
from neuralphy.progress import Progress, silent
from neuralphy.radio.link import receive, why_nothing_came
from neuralphy.radio.recordings import read_recording
from neuralphy.radio.resampling import converted
from neuralphy.train.demappers import METHODS
from neuralphy.train.demappers.known import Known, loss
from neuralphy.train.demappers.packets import known_symbols

MOST_FRAMES = 20_000
MOST_SYMBOLS = 4_000_000
_HELD_OUT_EVERY = 5
_FEWEST_SYMBOLS = 256


@dataclass(frozen=True)
class RecordedFrames:
    """The frames of a recording that pass their CRC, up to `MOST_FRAMES` or `MOST_SYMBOLS`.

    The split is by time, since neighbouring frames are too alike for a random one to be fair.
    """

    path: PathLike
    format: Format
    training: list[Packet]
    held_out: list[Packet]
    antennas: int = 1

    @classmethod
    def read(cls, path: PathLike, format: Format, fewest: int = 5) -> "RecordedFrames":
        antennas = read_recording(path).antennas
        receiver, packets, symbols = Receiver(format, keep_symbols=True, antennas=antennas), [], 0
        for packet in _packets(path, receiver):
            assert packet.labels is not None
            packets.append(_slimmed(packet))
            symbols += len(packet.labels)
            if len(packets) >= MOST_FRAMES or symbols >= MOST_SYMBOLS:
                break
        if not packets:
            raise InputError(why_nothing_came(receiver, str(path)))
        if len(packets) < fewest:
            raise InputError(
                f"training needs at least {fewest} frames that pass their CRC, "
                f"and {path} has {len(packets)}"
            )
        split = len(packets) - max(1, len(packets) // _HELD_OUT_EVERY)
        return cls(path, format, packets[:split], packets[split:], antennas)

    @property
    def grid(self) -> Grid:
        """What an estimator for these frames must serve."""
        return preamble_grid(self._ofdm.layout, self._ofdm.preambles[0])

    @property
    def _ofdm(self) -> OfdmFormat:
        if not isinstance(self.format, OfdmFormat):
            raise InputError("a channel estimator learns from OFDM frames, and these are not")
        return self.format

    def estimator(
        self,
        doppler: float = 0.0,
        steps: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        planes: PlaneLog | None = None,
    ) -> Estimator:
        """A channel estimator fitted to these frames, with its gain in `quality`."""
        from neuralphy.train.estimators.refining import refined  # It imports torch.

        data = self.training, self.responses(), self._ofdm.layout, self.grid
        model = refined(*data, doppler, steps, seed, progress, planes)
        model.quality |= self.gain_of(model)
        return model

    def responses(self) -> Array:
        """The channel on all cells of each training frame and antenna: (rows, fft_len), centred."""
        measured = np.vstack([np.asarray(packet.measured) for packet in self.training])
        return self.grid.spread(measured[:, self.grid.carrier_index])

    def demapper(self, method: str = "gaussian", seed: Seed = 0) -> Modem:
        """The format's modem with a decoder fitted to these frames, and its gain as `quality`."""
        start = self.format.modem
        training, held_out = self._known(self.training), self._known(self.held_out)
        if len(training) < _FEWEST_SYMBOLS:
            raise InputError(
                f"training needs at least {_FEWEST_SYMBOLS} symbols, "
                f"and the frames of {self.path} give {len(training)}"
            )
        fit = METHODS[one_of("method", method, METHODS)](
            start, training, np.random.default_rng(seed)
        )
        for first in range(0, len(training), 1 << 16):
            fit.add(training[first : first + (1 << 16)])
        n0 = float(training.n0.mean())
        modem, receiver = fit.modem(n0), Receiver(self.format, antennas=self.antennas)
        before, after = (
            start.bits_per_symbol - loss(each, n0, held_out) for each in (receiver.demapper, modem)
        )
        modem.for_carriers, receiver.demapper = True, modem
        modem.quality = self._counts(self._replay(receiver)) | {
            "held_out_gmi_before": before,
            "held_out_gmi_after": after,
            "held_out_gmi_gain": after - before,
        }
        return modem

    def gain_of(self, estimator: Estimator) -> dict[str, float]:
        """The held-out frames with `estimator`, against the receiver's default."""
        again = self._replay(Receiver(self.format, estimator, antennas=self.antennas))
        figures = self._counts(again)
        if again:
            before, after = (
                float(20 * np.log10(np.median([packet.evm for packet in packets]) + 1e-9))
                for packets in (self.held_out, again)
            )
            figures["held_out_evm_db_before"], figures["held_out_evm_db_after"] = before, after
            figures["held_out_evm_gain_db"] = before - after
        return figures

    def _known(self, packets: list[Packet]) -> Known:
        symbols, labels, n0 = known_symbols(packets)
        y = to_coordinates(symbols, 2 * self.format.modem.samples_per_symbol)
        return Known(y.astype(np.float64), labels, n0)

    def _replay(self, receiver: Receiver) -> list[Packet]:
        """What `receiver` reads of the held-out stretch, with frames that failed the first time."""
        last, final = self.training[-1], self.held_out[-1]
        packets = []
        for packet in _packets(self.path, receiver):
            if packet.start > final.start + final.length // 2:
                break
            if packet.start > last.start + last.length // 2:
                packets.append(packet)
        return packets

    def _counts(self, again: list[Packet]) -> dict[str, float]:
        return {
            "training_frames": len(self.training),
            "held_out_frames_before": len(self.held_out),
            "held_out_frames_after": len(again),
        }


def _slimmed(packet: Packet) -> Packet:
    """Without the largest arrays. Of the response, its two ends show whether it moved."""
    ends = None if packet.response is None else packet.response[:, [0, -1]]
    return replace(packet, llrs=None, response=ends)


def _packets(path: PathLike, receiver: Receiver) -> Iterator[Packet]:
    source = converted(read_recording(path), getattr(receiver.format, "sample_rate", None), None)
    for packets in receive(receiver, source.chunks):
        yield from packets
