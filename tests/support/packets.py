"""Traffic and impairments for the packet radio's tests."""

import numpy as np

from neuralphy.ofdm import Receiver, Transmitter
from support.flowgraphs import tag


def payloads(count, sizes=(1, 200), seed=0):
    """Random packets: of one size, or of sizes from a range."""
    rng = np.random.default_rng(seed)
    return [rng.bytes(sizes if np.isscalar(sizes) else rng.integers(*sizes)) for _ in range(count)]


def traffic(format, packets, idle=0, gains=(1,)):
    """Bursts of unit mean power, times each of `gains` in turn, each after `idle` zeros."""
    bursts = Transmitter(format).bursts(packets)
    scale = np.mean(np.abs(np.concatenate(bursts)) ** 2) ** -0.5
    scaled = [burst * (scale * gains[i % len(gains)]) for i, burst in enumerate(bursts)]
    return np.concatenate([np.pad(burst, (idle, 0)) for burst in scaled])


def noisy(samples, snr_db, seed=0):
    noise = np.random.default_rng(seed).standard_normal((len(samples), 2)) @ [1, 1j]
    return (samples + noise * (0.5 * 10 ** (-snr_db / 10)) ** 0.5).astype(np.complex64)


def tone(frequency, count):
    return np.exp(2j * np.pi * frequency * np.arange(count))


def shifted(samples, frequency):
    return samples * tone(frequency, len(samples))


def resampled(samples, ppm):
    """As a converter whose clock is `ppm` fast would see them, by a windowed sinc."""
    padded = np.pad(samples, 16)
    times = np.arange(0, len(samples), 1 / (1 + ppm * 1e-6)) + 16
    nearest = times.astype(int)
    distances = {tap: times - nearest - tap for tap in range(-11, 13)}
    return sum(
        padded[nearest + tap] * (np.sinc(distance) * np.cos(np.pi * distance / 24) ** 2)
        for tap, distance in distances.items()
    )


def received(format, samples, **options):
    """The payloads that come out, with no flush."""
    return [packet.payload for packet in Receiver(format, **options).process(samples)]


def tagged_stream(packets, key="packet_length"):
    starts = np.cumsum([0, *map(len, packets)]).tolist()
    tags = [tag(start, key, len(packet)) for start, packet in zip(starts, packets, strict=False)]
    return np.frombuffer(b"".join(packets), np.uint8), tags


def untagged(data, tags, key="packet_length"):
    return [data[offset : offset + size].tobytes() for offset, name, size in tags if name == key]


def wide(fft_len, cp_len=None):
    """Stock's arguments for a larger FFT."""
    edge = 26 * fft_len // 64
    pilots = [k for k in range(-edge, edge + 1) if k % 13 == 6]
    return {
        "fft_len": fft_len,
        "cp_len": cp_len or fft_len // 4,
        "occupied_carriers": [[k for k in range(-edge, edge + 1) if k and k not in pilots]],
        "pilot_carriers": [pilots],
        "pilot_symbols": [[(-1) ** (k * k // 7) for k in pilots]],
    }
