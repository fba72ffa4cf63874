"""Training a modem as an autoencoder, end to end through a differentiable channel."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy import channels
from neuralphy.arrays import Seed, to_samples
from neuralphy.errors import InputError, finite, integer, one_of
from neuralphy.information import PlaneLog
from neuralphy.modem import Constellation, Modem
from neuralphy.modem.gaussian import MAX_DIMENSIONS
from neuralphy.modem.learned import LearnedModem
from neuralphy.modem.padded import gaussian_modem
from neuralphy.modem.search.limits import checked_peak
from neuralphy.progress import Progress, silent
from neuralphy.train.descent import within
from neuralphy.train.export import seeded
from neuralphy.train.modems import shaping
from neuralphy.train.modems.dense_decoder import train_dense, train_paper
from neuralphy.train.modems.task import (
    MAX_POINTS,
    Task,
    checked_loss,
    moments,
    training,
    usable_device,
)
from neuralphy.train.transmitters.probing import measured_quality

TorchChannel: TypeAlias = Callable[[Tensor], Tensor]

DECODERS = ("auto", "gaussian", "dense", "paper")
MAX_DENSE_POINTS = 256
_DENSE_STEPS_A_STEP = 4
# The dense decoder is many times slower to run, so it must lose clearly fewer bits to be chosen.
_DENSE_MARGIN = 0.98
_TEST_SYMBOLS = 1 << 17


def autoencoder(
    m: int,
    n: int = 2,
    *,
    channel: channels.ChannelLike | TorchChannel = "awgn",
    snr_db: float | None = None,
    loss: str = "symbols",
    decoder: str | nn.Module = "auto",
    peak: float | None = None,
    steps: int = shaping.STEPS,
    seed: Seed = 0,
    device: str = "cpu",
    planes: PlaneLog | None = None,
    progress: Progress = silent,
) -> Modem:
    """A modem of `m` points in `n` real dimensions, trained through `channel` and white noise.

    channel: a `Channel`, its text, or a torch module from complex (symbols, ceil(n/2)) to the same.
    snr_db: sets n0 = 10^(-snr_db/10) after the channel. By default it suits the rate.
    loss: "symbols" for the symbol error rate, or "bits" for the GMI that a binary code can use.
    decoder: "gaussian" has one radial-basis unit a point, which in white noise is the nearest
        point; "dense" has two hidden layers; "auto" keeps whichever measures better; "paper" is
        the M-N-M-M network of Liu et al. Or your own module, which is trained in place: it
        takes what an imported demapper takes, and gives LLRs or a score for each label.
    peak: the largest amplitude of a sample. Without it the mean energy is 1/2 a dimension.
    planes: a log for the information planes. With one, "auto" means "dense".

    The result's `quality` holds its error rate and GMI on symbols that it was not trained on.
    """
    m, n = integer("M", m, 2, MAX_POINTS), integer("N", n, 1, MAX_DIMENSIONS)
    steps = integer("steps", steps, 1, 10**7)
    loss = checked_loss(loss, m)
    decoder = "dense" if planes is not None and decoder == "auto" else decoder
    if planes is not None and decoder not in ("dense", "paper"):
        raise InputError("planes need hidden layers: use the dense or the paper decoder")
    if isinstance(decoder, str):
        one_of("decoder", decoder, DECODERS)
    if decoder in ("dense", "paper") and m > MAX_DENSE_POINTS:
        raise InputError(f"the {decoder} decoder takes M up to {MAX_DENSE_POINTS}, not {m}")
    rng = np.random.default_rng(seed)
    faults, n0 = _faults_and_noise(channel, snr_db, rng)
    peak = None if peak is None else checked_peak(peak)
    n0 = n0 or _usual_noise(m, n, loss) * (min(1, peak) ** 2 if peak else 1)
    task = Task(m, n, loss, n0, peak, faults, rng, usable_device(device))
    with training(), seeded(int(rng.integers(2**63))):
        modem = _trained(task, decoder, steps, planes, progress)
        modem.quality = _quality(task, modem)
    modem.name = f"autoencoder-{m}x{n}"
    modem.for_carriers = not isinstance(modem, LearnedModem)
    return modem


def _trained(
    task: Task, decoder: str | nn.Module, steps: int, planes: PlaneLog | None, progress: Progress
) -> Modem:
    if not isinstance(decoder, str):
        from neuralphy.train.modems.own_decoder import train_own

        return train_own(task, decoder, steps, _DENSE_STEPS_A_STEP * steps, progress)
    if decoder == "paper":
        return train_paper(task, _DENSE_STEPS_A_STEP * steps, planes, progress)
    worth_trying = task.channel is not None and task.m <= MAX_DENSE_POINTS
    if decoder == "gaussian" or (decoder == "auto" and not worth_trying):
        return _radial_basis(task, shaping.shape(task, steps, progress)[0])
    points, n0 = shaping.shape(task, steps, within(progress, 0, 0.4))
    dense = train_dense(
        task, points, n0, _DENSE_STEPS_A_STEP * steps, planes, within(progress, 0.4, 1)
    )
    if decoder == "dense":
        return dense
    gaussian = _radial_basis(task, points)
    return dense if _lost(task, dense, n0) < _DENSE_MARGIN * _lost(task, gaussian, n0) else gaussian


@torch.no_grad()
def _radial_basis(task: Task, points: Tensor) -> Modem:
    sent = points.cpu().numpy()
    if task.channel is None:
        return Constellation(sent)
    draws = max(256, (1 << 20) // (task.m * task.n))
    means, spreads = moments(task.arrive(points, draws).cpu().double())
    return gaussian_modem(sent, means.numpy(), spreads.numpy(), task.n0)


def _lost(task: Task, modem: Modem, n0: float) -> float:
    quality = _quality(task, modem, n0)
    return quality["ser"] if task.loss == "symbols" else modem.bits_per_symbol - quality["gmi"]


@torch.no_grad()
def _quality(task: Task, modem: Modem, n0: float | None = None) -> dict[str, float]:
    n0 = n0 or task.n0
    repeats = 2 * math.ceil(_TEST_SYMBOLS / (2 * task.m))
    received = task.add_noise(task.arrive(task.tensor(modem.points), repeats), n0)
    y = to_samples(received.flatten(0, 1).cpu().numpy())
    labels = np.arange(task.m).repeat(repeats)
    return {"snr_db": -10 * math.log10(n0)} | measured_quality(modem, y, labels, n0)


def _usual_noise(m: int, n: int, loss: str) -> float:
    """Noise a little below what Shannon allows: for all the bits, or for a code of rate 0.8."""
    share, margin_db = (0.8, 1.0) if loss == "bits" else (1.0, 4.0)
    return 10 ** (-margin_db / 10) / (m ** (2 * share / n) - 1)


def _faults_and_noise(
    channel: channels.ChannelLike | TorchChannel, snr_db: float | None, rng: np.random.Generator
) -> tuple[TorchChannel | None, float | None]:
    """What comes before the white noise, if anything, and that noise, if it is given."""
    if snr_db is not None and abs(finite("snr_db", snr_db)) > 100:
        raise InputError(f"snr_db must be within ±100 dB, not {snr_db:g}")
    n0 = None if snr_db is None else 10 ** (-snr_db / 10)
    if not isinstance(channel, str | channels.Channel):
        return _checked(channel), n0
    stages = [*channels.before_noise(channel).stages]
    if stages and isinstance(last := stages[-1], channels.AWGN) and last.n0:
        if n0 and not math.isclose(n0, last.n0, rel_tol=0.01):
            raise InputError(f"the channel ends in {last} and snr_db is {snr_db:g}; give only one")
        n0, stages = last.n0, stages[:-1]
    return channels.Chain(*stages).link(rng) if stages else None, n0


def _checked(module: TorchChannel) -> TorchChannel:
    contract = "a torch channel takes complex (symbols, samples a symbol) and returns the same"
    if not callable(module):
        raise InputError(f"give the channel as a Channel, text or a torch module, not {module!r}")

    def call(x: Tensor) -> Tensor:
        try:
            y = module(x.clone())  # It may work in place.
        except (RuntimeError, TypeError) as error:
            raise InputError(f"{contract}; this one failed: {error}") from error
        if not (isinstance(y, Tensor) and y.is_complex() and y.shape == x.shape):
            found = f"{y.dtype} {tuple(y.shape)}" if isinstance(y, Tensor) else type(y).__name__
            raise InputError(f"{contract}; for {tuple(x.shape)} this one gave {found}")
        if x.requires_grad and not y.requires_grad:
            raise InputError("no gradient passes through this channel; use over_channel for it")
        if not y.isfinite().all():
            raise InputError("the channel gave NaN or infinite samples")
        return y.to(x.dtype).resolve_conj()

    return call
