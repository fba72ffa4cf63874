"""NMSE against bits for each compressor of channel responses."""

from pathlib import Path

import numpy as np

import neuralphy
from harness import SHARED_DATA, best_seconds, main
from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.plots import new_figure, save_figure
from neuralphy.plots.compressor import draw_curves
from neuralphy.train.compressors.choice import METHODS, compressor

TARGET_DB = -15
FOLDS = 3
SEED = 2718
PICTURE = Path(__file__).resolve().parents[1] / "build" / "compression.png"


def curves(splits, budgets):
    """{method: {bits: NMSE in dB}}, pooled over the held-out responses of every split."""
    found = {}
    for method in METHODS:
        for bits in budgets:
            errors = [
                10 ** (compressor(bits, training, method=method).nmse_db(held_out) / 10)
                for training, held_out in splits
            ]
            pooled = np.average(errors, weights=[len(held_out) for _, held_out in splits])
            found.setdefault(method, {})[bits] = 10 * np.log10(pooled)
        row = "  ".join(f"{bits}: {error:.1f}" for bits, error in found[method].items())
        print(f"  {method:<12} bits: NMSE in dB  {row}", flush=True)
    return found


def bits_at_target(curve):
    errors = -np.minimum.accumulate(list(curve.values()))
    return float(np.interp(-TARGET_DB, errors, list(curve), right=np.inf))


def compare(report, found, least_saving=None):
    needed = {method: bits_at_target(curve) for method, curve in found.items()}
    for method in METHODS:
        report.value(f"{method}: bits for {TARGET_DB} dB", needed[method])
    for method in "autoencoder", "subspace":
        saving = 100 * (1 - needed[method] / needed["taps"])
        report.value(f"{method}: fewer than the strongest taps", saving, "%", at_least=least_saving)


def measured_splits():
    data = np.load(SHARED_DATA / "measured_csi.npz")
    h, fold, rng = data["H"], data["recording"] % FOLDS, np.random.default_rng(SEED)
    return [(rng.permutation(h[fold != k]), h[fold == k]) for k in range(FOLDS)]


def speed(report):
    report.section("Speed of csi-48")
    model, h = neuralphy.load("csi-48"), ENSEMBLE_E.responses(64, 20_000, SEED)
    code = model.compress(h)
    report.value("compress", len(h) / best_seconds(lambda: model.compress(h)), "responses/s")
    report.value("recover", len(h) / best_seconds(lambda: model.recover(code)), "responses/s")


def sizes(report):
    report.section("Ensemble E")
    found = curves([(ENSEMBLE_E, ENSEMBLE_E.responses(64, 20_000, SEED))], [16, 32, 48, 64, 80])
    panels = {"Ensemble E": found}
    compare(report, found)
    report.section(f"measured_csi, in {FOLDS} folds by recording")
    if (SHARED_DATA / "measured_csi.npz").exists():
        found = curves(measured_splits(), [8, 12, 16, 20, 28, 40])
        panels["Measured Wi-Fi channels, held-out recordings"] = found
        compare(report, found, least_saving=30)
    else:
        print("  skipped: the recordings are not in ../shared/data")

    figure = new_figure(5.2 * len(panels), 4)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, found) in zip(row, panels.items(), strict=True):
        draw_curves(axes, found, title)
        axes.axhline(TARGET_DB, color="k", linestyle=":", linewidth=1)
    PICTURE.parent.mkdir(exist_ok=True)
    save_figure(figure, PICTURE, force=True)
    print(f"  The curves are drawn in {PICTURE}")


if __name__ == "__main__":
    main(speed, sizes)
