"""What can be designed, checked before any work starts."""

from neuralphy.errors import InputError, finite, integer, positive

MAX_POINTS = 1024
MAX_DIMENSIONS = 64
LOWEST_SNR_DB, HIGHEST_SNR_DB = -20.0, 80.0
_PEAK_RANGE = 1e6


def checked_size(m: int, n: int) -> tuple[int, int]:
    return (
        integer("a design's M", m, 2, MAX_POINTS),
        integer("a design's N", n, 1, MAX_DIMENSIONS),
    )


def checked_peak(peak: float) -> float:
    if not 1 / _PEAK_RANGE <= positive("peak", peak) <= _PEAK_RANGE:
        raise InputError(f"peak is from {1 / _PEAK_RANGE:g} to {_PEAK_RANGE:g}, not {peak:g}")
    return float(peak)


def checked_snr(snr_db: float) -> float:
    if not LOWEST_SNR_DB <= finite("snr_db", snr_db) <= HIGHEST_SNR_DB:
        raise InputError(
            f"a design's snr_db is from {LOWEST_SNR_DB:g} to {HIGHEST_SNR_DB:g}, not {snr_db:g}"
        )
    return float(snr_db)
