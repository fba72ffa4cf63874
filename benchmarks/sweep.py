"""An uncoded 64-QAM sweep beside Sionna's, on the same cores; and memory against its length."""

import time
import tracemalloc
from pathlib import Path

from harness import main, run_with_sionna
from neuralphy.evaluate import ModemTrial, sweep

SNRS_DB = [12, 14, 16, 18, 20, 22]
NEVER = 10**15


def million_symbols_a_second(trial, symbols, **options):
    start = time.perf_counter()
    points = sweep(trial, SNRS_DB, errors=NEVER, limit=symbols, **options)
    return len(SNRS_DB) * symbols / (time.perf_counter() - start) / 1e6, points


def peak_megabytes(symbols):
    tracemalloc.start()
    sweep(ModemTrial("qam-64", metrics="ber"), 20, errors=NEVER, limit=symbols, jobs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def speed(report):
    report.section("Million symbols/s, 64-QAM at six SNRs")
    ber = ModemTrial("qam-64", metrics="ber")
    ours, points = million_symbols_a_second(ber, 5e7)
    report.value("BER, with the start of the workers", ours)
    report.value("BER on one core", million_symbols_a_second(ber, 1e7, jobs=1)[0])
    everything = ModemTrial("qam-64", metrics=["ber", "ser", "gmi"])
    report.value("BER, SER and GMI", million_symbols_a_second(everything, 1e7)[0])
    output = run_with_sionna(Path(__file__).with_name("sionna_sweep.py"), *SNRS_DB)
    if output is None:
        print("  Sionna was not timed: set SIONNA_PYTHON to a Python that has it.")
    for line in (output or "").splitlines():
        method, theirs, last_ber = line.split()
        report.ratio(f"beside Sionna, {method}", ours, float(theirs), "", at_least=5)
        agreement = float(last_ber) / points[-1].value
        report.value(f"  its BER over ours, {method}", agreement, at_least=0.9, at_most=1.1)


def memory(report):
    report.section("Memory that one worker allocates")
    short, long = peak_megabytes(1e6), peak_megabytes(1e8)
    report.value("1e6 symbols", short, "MB")
    report.value("1e8 symbols", long, "MB", at_most=round(1.25 * short, 2))


if __name__ == "__main__":
    main(speed, memory)
