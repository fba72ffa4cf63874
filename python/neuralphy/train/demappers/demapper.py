"""The receiver that adapts."""

import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, Seed, to_coordinates
from neuralphy.errors import InputError, one_of
from neuralphy.files import PathLike
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation, Modem
from neuralphy.modem.gaussian import MAX_DIMENSIONS
from neuralphy.train.demappers.elm import ExtremeLearningMachine
from neuralphy.train.demappers.gaussian import GaussianFit
from neuralphy.train.demappers.known import Known, loss
from neuralphy.train.demappers.screen import Screen
from neuralphy.train.demappers.window import Window

NOT_FINITE = "some samples are NaN or infinite"

_log = logging.getLogger(__name__)
_BLOCK = 1024
_MEMORY = 16_384
_HELD_OUT = 1024
_LARGEST_SAMPLE = 1e30


class Fit(Protocol):
    """A way to learn: sums that symbols enter and leave, and the modem that they give."""

    def add(self, known: Known, weight: float = 1.0) -> None: ...

    def modem(self, n0: float) -> Modem: ...


METHODS: dict[str, Callable[[Modem, Known, np.random.Generator], Fit]] = {
    "gaussian": GaussianFit,
    "elm": ExtremeLearningMachine,
}


@dataclass(frozen=True)
class Update:
    """What one call of `learn` did.

    `used` and `refused` count symbols, and `problem` says why some were refused. `changed` is
    whether the channel was seen to change, and `adopted` whether a new model is now in use.
    """

    used: int = 0
    refused: int = 0
    problem: str | None = None
    changed: bool = False
    adopted: bool = False


class OnlineDemapper:
    """A demapper that starts from `modem`, and learns the channel from symbols that are known.

    `method` is "gaussian", a Gaussian for each point, or "elm", an extreme learning machine.
    The `modem` attribute is the ordinary modem that is in use, and `n0` the noise that goes with
    it. One thread may learn while others demap: the two are swapped together. `in_link` says
    that the symbols come from a `link.Receiver`, so that what is learned suits one.

    >>> labels = np.random.default_rng(0).integers(16, size=500)
    >>> demapper = OnlineDemapper("qam-16")
    >>> y = 30j * demapper.modem.modulate(labels)
    >>> demapper.learn(y, labels).adopted
    True
    >>> bool((demapper.decide(y) == labels).all())
    True
    """

    def __init__(
        self, modem: ModelLike, seed: Seed = 0, method: str = "gaussian", in_link: bool = False
    ) -> None:
        self._in_link = in_link
        self.start: Modem = resolve(modem, "modem")
        if self.start.n > MAX_DIMENSIONS:
            raise InputError(
                f"a demapper adapts in at most {MAX_DIMENSIONS} dimensions, not {self.start.n}"
            )
        self.method = one_of("method", method, METHODS)
        self._rng = np.random.default_rng(seed)
        self._state = self.start, _assumed_n0(self.start)
        self._problem: str | None = None
        self._forget(self.start.n)

    @property
    def modem(self) -> Modem:
        return self._state[0]

    @property
    def n0(self) -> float:
        return self._state[1]

    @property
    def learned(self) -> Modem | None:
        """`modem`, or None while that is still the one that it started from."""
        modem = self.modem
        return None if modem is self.start else modem

    def decide(self, y: ArrayLike) -> Array:
        """The most likely label of each symbol: (n,). `y` is as for `Modem.decide`."""
        return self.modem.decide(y)

    def llr(self, y: ArrayLike, n0: ArrayLike | None = None, out: Array | None = None) -> Array:
        """ln(P(1)/P(0)) for each bit: float32 (n, bits). `n0` defaults to the learned noise."""
        modem, learned_n0 = self._state
        return modem.llr(y, learned_n0 if n0 is None else n0, out)

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the modem in use as a model file."""
        self.modem.save(path, force)

    def learn(self, y: ArrayLike, labels: ArrayLike, n0: ArrayLike | None = None) -> Update:
        """Learn from symbols in the order that they came, and swap the result in if it is better.

        A few symbols at a time are gathered until there are enough to judge: 64 for N = 2.
        Give `n0`, the white noise of each symbol, if `llr` will be given it too. Symbols that
        are refused are reported in the result, and as a warning through `logging`.
        """
        given = self._checked(y, labels, n0)
        if len(given) and given.y.shape[1] != self._width:
            self._forget(given.y.shape[1])
        finite = given[(np.abs(given.y) < _LARGEST_SAMPLE).all(axis=1) & np.isfinite(given.n0)]
        used, refused = 0, len(given) - len(finite)
        problem, changed = NOT_FINITE if refused else None, False
        for block in self._blocks(finite):
            kept, fault = self._screen.judge(block)
            used, refused = used + len(kept), refused + len(block) - len(kept)
            problem = fault or problem
            if len(kept):
                changed |= self._remember(kept)
        adopted = bool(used) and self._adopt_if_better()
        if problem and problem != self._problem:
            _log.warning("%s; nothing is learned from those symbols", problem)
        if problem or used:
            self._problem = problem
        return Update(used, refused, problem, changed, adopted)

    def _forget(self, width: int) -> None:
        """Empty the memory, for symbols of `width` real numbers."""
        self._width = width
        self._screen = Screen(self.start)
        self._window = Window(self._screen.terms, max(_MEMORY, 16 * self.start.m), self._rng)
        self._fit: Fit | None = None
        self._waiting: list[Known] = []

    def _checked(self, y: ArrayLike, labels: ArrayLike, n0: ArrayLike | None) -> Known:
        symbols = self.start.checked_symbols(y)
        if np.iscomplexobj(y):
            # A rotation moves an odd N's last I into the Q beside it, so that Q is learned too.
            symbols = to_coordinates(np.asarray(y), 2 * self.start.samples_per_symbol)
        sent = self.start.checked_labels(labels).reshape(-1).astype(np.intp)
        noise = np.asarray(0.0 if n0 is None else n0, np.float64).reshape(-1)
        if len(sent) != len(symbols):
            raise InputError(f"there are {len(sent)} labels for {len(symbols)} symbols")
        if len(noise) not in (1, len(sent)) or (n0 is not None and (noise <= 0).any()):
            raise InputError("n0 must be greater than zero: one value, or one for each symbol")
        return Known(symbols.astype(np.float64), sent, np.broadcast_to(noise, len(sent)))

    def _blocks(self, known: Known) -> list[Known]:
        if self._problem and len(known) >= self._screen.block:
            self._waiting = []  # The tail of a fault must not spoil what follows it.
        if len(known):
            self._waiting.append(known)
        if sum(map(len, self._waiting)) < self._screen.block:
            return []
        known, self._waiting = Known.join(self._waiting), []
        count = max(1, len(known) // max(_BLOCK, self._screen.block))
        # In a sweep through the labels, no block by itself would show the whole channel.
        if np.mean(known.labels[1:] == known.labels[:-1]) > 0.75:
            known = known[self._rng.permutation(len(known))]
        edges = np.linspace(0, len(known), count + 1).astype(int)
        return [known[start:stop] for start, stop in itertools.pairwise(edges)]

    def _remember(self, known: Known) -> bool:
        expired = self._window.append(known)
        changed = self._window.cut_at_change()
        if changed or self._fit is None:
            training = Known.join([block.training for block in self._window.blocks])
            self._fit = METHODS[self.method](self.start, training, self._rng)
            self._fit.add(training)
        else:
            self._fit.add(self._window.blocks[-1].training)
            for block in expired:
                self._fit.add(block.training, -1.0)
        return changed

    def _adopt_if_better(self) -> bool:
        assert self._fit
        held_out = self._window.held_out(_HELD_OUT)
        if isinstance(self.modem, Constellation):
            # Plain points come with no noise level, and must not win or lose by a guess at it.
            errors = held_out.y[:, : self.start.n] - self.start.points[held_out.labels]
            self._state = self.modem, max(2 * np.mean(errors**2), self.start.n0_at(90))
        white = np.concatenate([block.training.n0 for block in self._window.blocks]).mean()
        modem = self._fit.modem(float(white))
        candidate = modem, _assumed_n0(modem)
        lost = loss(*candidate, held_out)
        if not lost <= loss(*self._state, held_out):
            return False
        modem.name, modem.for_carriers = f"{self.start.name}-adapted", self._in_link
        modem.quality = {"known_symbols": self._window.count, "n0": candidate[1]}
        if modem.has_bits:
            modem.quality["held_out_gmi"] = modem.bits_per_symbol - lost
        self._state = candidate
        return True


def _assumed_n0(modem: Modem) -> float:
    """The noise that a modem was fitted at; failing that, 3 dB less than would fill capacity."""
    capacity_snr = modem.m ** (2 / modem.n) - 1
    return getattr(modem, "n0", None) or modem.n0_at(3 + 10 * np.log10(capacity_snr))
