"""What a model of each family computes from fixed inputs.

Each `outputs.npz` under tests/models was made by running this on the files beside it, when they
were saved.
"""

import numpy as np


def outputs(model):
    """{name: array}. RandomState's stream is frozen, which Generator's is not."""
    rng = np.random.RandomState(0)
    compute = _KINDS.get(model.kind) or _FAMILIES[model.kind.partition(".")[0]]
    return compute(model, rng)


def _noise(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ np.array([1, 1j]) / np.sqrt(2)


def _responses(rng, fft_len):
    return np.fft.fftshift(np.fft.fft(_noise(rng, 4, 3), fft_len), axes=1) / np.sqrt(3)


def _modem(modem, rng):
    sent = modem.modulate(rng.randint(modem.m, size=24))
    y = sent + 0.2 * _noise(rng, len(sent))
    n0 = 0.05 * 2.0 ** rng.randint(4, size=24)
    return {"sent": sent, "labels": modem.decide(y), "llrs": modem.llr(y, n0)}


def _transmitter(modem, rng):
    return _modem(modem, rng) | _samples(modem.predistorter, rng)


def _receiver(modem, rng):
    cells, channel = _noise(rng, 2, 2, modem.antennas, 3, modem.fft_len)
    return {"llrs": modem.frame_llrs(cells, channel[:, 0], channel, np.array([0.1, 0.3]))}


def _samples(model, rng):
    return {"samples": model.process(0.4 * _noise(rng, 100))}


def _estimator(estimator, rng):
    responses = _responses(rng, estimator.grid.fft_len)
    ls = responses + 0.2 * _noise(rng, *responses.shape)
    return {"given_n0": estimator.estimate(ls, 0.04), "blind": estimator.estimate(ls, None)}


def _compressor(compressor, rng):
    bits = compressor.compress(_responses(rng, compressor.grid.fft_len))
    return {"bits": bits, "responses": compressor.recover(bits)}


def _hebbian(network, rng):
    return {"outputs": network.process(rng.normal(size=(8, 3))), "weights": network.weights}


def _admission(controller, rng):
    counts = [[calls] for calls in range(1, 16)]
    return {
        "loss": [controller.predicted_loss(each) for each in counts],
        "fits": [controller.fits(each) for each in counts],
    }


def _planes(record, rng):
    return {name: record.plane(name) for name in ("I", "II", "III")}


_KINDS = {"modem.receiver": _receiver, "modem.transmitter": _transmitter}
_FAMILIES = {
    "admission": _admission,
    "amplifier": _samples,
    "compressor": _compressor,
    "estimator": _estimator,
    "hebbian": _hebbian,
    "modem": _modem,
    "planes": _planes,
    "predistorter": _samples,
}
