"""What `neuralphy rx` writes. An output opens its files on the stack `files`, which closes them."""

import math
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import click

from neuralphy.cli.link_options import LinkOptions
from neuralphy.cli.listening import DEFAULT_TIMEOUT, Output, Result
from neuralphy.errors import InputError
from neuralphy.files import writing
from neuralphy.link import Frame
from neuralphy.link.assembly import Assembly
from neuralphy.radio.pipes import pipe_writer
from neuralphy.radio.recorder import sigmf_recording
from neuralphy.radio.stream import Chunk, Source

_TIMEOUT_AFTER_A_TAIL = 30.0


class ReceivedFile(Result):
    """The file of a transfer, or standard output if `path` is None.

    A file appears only if it is whole, or with `keep_partial` if any of it came.
    """

    def __init__(
        self,
        path: Path | None,
        link: LinkOptions,
        keep_partial: bool,
        force: bool,
        files: ExitStack,
    ) -> None:
        self._link, self._keep_partial = link, keep_partial
        # Closing this stack puts the file in its place. An exception through it removes the file.
        self._file = files.enter_context(ExitStack())
        if path is None:
            output, folder = self._file.enter_context(pipe_writer(None)), None
        else:
            scratch = self._file.enter_context(writing(path, force))
            output, folder = scratch.open("wb"), scratch.parent
        spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        for file in output, spool:
            self._file.callback(_close, file)
        self._assembly = Assembly(output, spool)

    def take_frames(self, frames: list[Frame]) -> None:
        for frame in frames:
            if frame.status == "delivered" and not self.finished:
                self.heard += self._assembly.add(self._link.packet(frame.payload))
                self.finished = self._assembly.finished
        if self.heard and not self._keep_partial:
            # Without its start no file can come of this transfer, so another is waited for.
            self.timeout = DEFAULT_TIMEOUT if self._assembly.began else _TIMEOUT_AFTER_A_TAIL

    def conclude(self) -> None:
        assembly = self._assembly
        fault = assembly.fault()
        if fault is None:
            self._file.close()
            click.echo(f"Received all {assembly.received:,} bytes; the SHA-256 matches", err=True)
            return
        if assembly.strangers:
            fault += f" ({assembly.strangers:,} other packets were not of this file)"
        if self._link.is_wifi and not self.heard:
            fault += ". To capture other stations' frames, name the output NAME.pcap"
        if self._keep_partial and assembly.received:
            try:
                if not assembly.write_past_gaps():
                    fault += ". The file stops at a gap that is too large to fill with zeros"
            except OSError as error:
                fault += f". The file stops early: {error}"
            self._file.close()
        raise InputError(fault)


class Recording(Output):
    """The samples as SigMF, with an annotation on each frame."""

    def __init__(
        self, path: Path, note: str, source: Source, force: bool, files: ExitStack
    ) -> None:
        self._path = path
        self._recorder = files.enter_context(
            sigmf_recording(
                path, note, "cf32_le", source.rate, source.frequency, force, source.antennas
            )
        )

    def take(self, chunk: Chunk, frames: list[Frame]) -> None:
        try:
            try:
                self._recorder.write(chunk)
            finally:  # The samples that did fit have frames too.
                for frame in frames:
                    self._recorder.mark(frame.start, frame.length, *_annotation(frame))
            if frames:
                self._recorder.flush()
        except OSError as error:
            raise InputError(
                f"the recording {self._path} ends after {self._recorder.count:,} samples: "
                f"{error.strerror}"
            ) from None


def _close(file: IO[bytes]) -> None:
    """The assembly flushes as it goes, so it has already met and reported any failure to write."""
    with suppress(OSError):
        file.close()


def _annotation(frame: Frame) -> tuple[str, str]:
    """A label and a comment. The label of a frame that was not delivered starts with its status."""
    label = "frame" if frame.number < 0 else f"frame {frame.number}"
    figures = {
        "SNR {:.1f} dB": frame.snr_db,
        "EVM {:.1%}": frame.evm,
        "offset {:.3g} cycles a sample": frame.carrier_offset,
    }
    measured = [form.format(value) for form, value in figures.items() if not math.isnan(value)]
    if frame.status == "delivered":
        return label, ", ".join([f"{len(frame.payload)} bytes", *measured])
    return f"{frame.status} {label}", ", ".join([frame.reason, *measured])
