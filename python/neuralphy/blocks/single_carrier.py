"""The single-carrier packet blocks, with the ports, tags and counters of the OFDM ones."""

from collections.abc import Iterable

from neuralphy.arrays import Seed
from neuralphy.blocks.packet_rx import PacketReceiver
from neuralphy.blocks.packet_tx import PacketTransmitter
from neuralphy.files import PathLike
from neuralphy.link import Receiver, Transmitter
from neuralphy.models import ModelLike
from neuralphy.single_carrier.frame_format import FrameFormat


class single_carrier_tx(PacketTransmitter):
    """Packets to bursts of root-raised-cosine pulses.

    The first four arguments are those of `neuralphy.single_carrier.FrameFormat`. `level` is the
    RMS amplitude, 0.2 by default; a trained transmitter sets its own. See `PacketTransmitter` for
    the ports and tags, and `neuralphy.link.Transmitter` for `test_pattern`.
    """

    def __init__(
        self,
        modem: ModelLike | None = None,
        code: str | None = None,
        samples_per_symbol: int | None = None,
        rolloff: float | None = None,
        level: float | None = None,
        packet_length_tag_key: str = "packet_length",
        burst_tags: bool = True,
        debug_log: bool = False,
        test_pattern: bool = False,
    ) -> None:
        format = FrameFormat(modem, code, samples_per_symbol, rolloff)
        transmitter = Transmitter(format, level=level, test_pattern=test_pattern)
        super().__init__(
            "single_carrier_tx", transmitter, packet_length_tag_key, burst_tags, debug_log
        )


class single_carrier_rx(PacketReceiver):
    """Single-carrier bursts to packets.

    The first four arguments are those of `neuralphy.single_carrier.FrameFormat`. Each header names
    its own code, and picks among `modem` and `modems`. There is an input for each of `antennas`.
    See `PacketReceiver` for the rest.
    """

    def __init__(
        self,
        modem: ModelLike | None = None,
        code: str | None = None,
        samples_per_symbol: int | None = None,
        rolloff: float | None = None,
        sample_rate: float | None = None,
        antennas: int = 1,
        modems: Iterable[ModelLike] = (),
        packet_length_tag_key: str = "packet_length",
        packet_num_tag_key: str = "packet_num",
        debug_log: bool = False,
        adapt: str | None = None,
        save_path: PathLike | None = None,
        force: bool = False,
        seed: Seed = 0,
    ) -> None:
        format = FrameFormat(modem, code, samples_per_symbol, rolloff)
        receiver = Receiver(format, sample_rate=sample_rate, antennas=antennas, modems=modems)
        keys = packet_length_tag_key, packet_num_tag_key
        super().__init__(
            "single_carrier_rx", receiver, *keys, debug_log, adapt, save_path, force, seed
        )
