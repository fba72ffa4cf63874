"""A dataset's folder, and reading it back in NumPy and torch."""

import json
import os
import pickle

import numpy as np
import pytest
import torch

from neuralphy import dataset, ofdm
from neuralphy.arrays import to_bits
from neuralphy.errors import InputError
from neuralphy.link import Receiver, Transmitter
from neuralphy.train import FrameDataset
from support.networks import ExactReceiver
from support.pattern import FORMATS, frames_in, on_air, pattern

FORMAT = FORMATS["ofdm"]()


@pytest.fixture(scope="module")
def frames():
    samples = on_air(pattern(FORMAT, [50, 120, 80, 50]), [30, 9, 30, 30])
    return frames_in(FORMAT, samples[:, :-300])


def written(path, frames, format=FORMAT, **options):
    with dataset.Collector(format, path, **options) as collector:
        for frame in frames:
            collector.add([frame])
    return dataset.load(path)


@pytest.mark.parametrize("antennas", [1, 3])
@pytest.mark.parametrize("name", FORMATS)
def test_each_waveform_comes_back_in_numpy_and_in_torch(name, antennas, tmp_path):
    format = FORMATS[name]()
    bursts = pattern(format, [50, 200, 80])
    frames = frames_in(format, on_air(bursts, [30, 7 - antennas, 30], antennas))
    truth = frames_in(format, on_air(bursts, 50))
    records = written(tmp_path / "frames", frames, format)
    assert records.table["status"].tolist() == ["delivered", "failed", "delivered"]
    batch = next(iter(torch.utils.data.DataLoader(FrameDataset(records.path), batch_size=3)))

    for row, (record, frame, sent) in enumerate(zip(records, frames, truth, strict=True)):
        bits = to_bits(sent.labels, format.modem.bits_per_symbol)
        assert (record["reason"], record["start"]) == (frame.reason, frame.start)
        assert bytes(record["payload"]) == sent.payload
        assert bytes(record["decoded_payload"]) == frame.payload
        np.testing.assert_array_equal(record["bits"], bits)
        assert np.array_equal(record["decoded_bits"], bits) == (frame.status == "delivered")
        np.testing.assert_array_equal(record["cells"].swapaxes(0, 1), frame.cells)
        assert record["channel"].shape[1:] == (antennas, 64)

        mask, length = batch["mask"][row], len(frame.known)
        # Wi-Fi and stock fill their carriers in another order than the grid's.
        order = np.argsort(frame.places)
        np.testing.assert_array_equal(batch["bits"][row][mask], bits[order])
        np.testing.assert_array_equal(batch["llrs"][row][mask], frame.llrs[order])
        for name in "cells", "known":
            values = torch.view_as_complex(batch[name][row]).numpy()
            values = values[:, :length] if name == "cells" else values[:length]
            np.testing.assert_array_equal(values, getattr(frame, name))
        assert not batch["known"][row][mask].any()


def test_numpy_alone_reads_every_file(frames, tmp_path):
    written(tmp_path, frames)
    files = {path.stem: np.load(path, allow_pickle=False) for path in tmp_path.glob("*.npy")}
    assert files["frames"]["status"].tolist() == ["delivered", "failed", "delivered", "dropped"]
    row = files["frames"][1]
    llrs = files["llrs"][row["llrs_start"] : row["llrs_stop"]]
    np.testing.assert_array_equal(llrs.reshape(-1, row["bits_per_symbol"]), frames[1].llrs)


def test_the_dataset_is_whole_after_every_single_write(frames, tmp_path, monkeypatch):
    whole, pwrite, counts = list(written(tmp_path / "whole", frames)), os.pwrite, []

    def checked(descriptor, data, offset):
        # Large additions are cut short, as a kill could cut them.
        done = pwrite(descriptor, data[:3000], offset)
        records = dataset.load(tmp_path / "growing")
        np.testing.assert_equal(list(records), whole[: len(records)])
        counts.append(len(records))
        return done

    monkeypatch.setattr(os, "pwrite", checked)
    written(tmp_path / "growing", frames)
    assert set(counts) == {0, 1, 2, 3, 4}


def test_only_a_dataset_is_replaced_and_only_by_a_first_frame(frames, tmp_path):
    path = tmp_path / "frames"
    old = written(path, frames)
    (path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        dataset.Collector(FORMAT, path)
    assert len(written(path, [], force=True)) == 4
    assert len(written(path, frames[2:3], force=True)) == 1
    assert (path / "notes.txt").read_text() == "mine"
    np.testing.assert_array_equal(old[1]["llrs"], frames[1].llrs)
    for name, cause in [
        (".", "holds other files"),
        ("frames/notes.txt", "text table"),
        ("frames.npz", "folder of .npy files"),
        ("missing/frames", "does not exist"),
    ]:
        with pytest.raises(InputError, match=cause):
            dataset.Collector(FORMAT, tmp_path / name, force=True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: os.truncate(path / "cells.npy", 999), "cells.npy is missing or damaged"),
        (lambda path: (path / "bits.npy").unlink(), "bits.npy is missing or damaged"),
        (lambda path: np.save(path / "llrs.npy", np.zeros(3, "f4")), "does not belong"),
        (lambda path: np.save(path / "frames.npy", np.array([{}])), "frames.npy is missing or"),
        (lambda path: (path / "about.json").write_text("[]"), "is not a dataset"),
        (
            lambda path: (path / "about.json").write_text(
                json.dumps({"format": "neuralphy dataset", "version": 2})
            ),
            "version 2",
        ),
    ],
)
def test_a_damaged_dataset_is_refused_with_its_cause(frames, tmp_path, damage, cause):
    written(tmp_path, frames)
    damage(tmp_path)
    with pytest.raises(InputError, match=cause):
        dataset.load(tmp_path)


def test_a_receiver_that_keeps_no_symbols_is_refused():
    packets = Receiver(FORMAT).process(Transmitter(FORMAT).burst(b"hello"))
    with pytest.raises(InputError, match="keep_symbols"):
        dataset.Collector(FORMAT).add(packets)


def test_torch_takes_one_modem_and_only_frames_with_true_bits(frames, tmp_path):
    assert FrameDataset(written(tmp_path / "one", frames)).rows.tolist() == [0, 1, 2]
    modes = [Transmitter(FORMAT).mode_for(name) for name in ("qam-64", "ae-7-4", "ae-7-4")]
    samples = on_air(pattern(FORMAT, [50] * 3, modes=modes), 30)
    mixed = written(tmp_path / "mixed", frames_in(FORMAT, samples, modems=["ae-7-4"]))
    with pytest.raises(InputError, match="ae-7-4, qam-64; name one"):
        FrameDataset(mixed)
    item = FrameDataset(mixed, "ae-7-4")[1]
    np.testing.assert_array_equal(item["bits"][item["mask"]], mixed[2]["bits"])
    unknown = frames_in(FORMAT, on_air(Transmitter(FORMAT).bursts([b"hello" * 20]), 9))
    with pytest.raises(InputError, match="--test-pattern"):
        FrameDataset(written(tmp_path / "unknown", unknown))


def test_simulated_items_are_what_an_imported_receiver_is_given(tmp_path):
    format = ofdm.FrameFormat(modem="qam-16", code="ldpc-1/2")
    records = dataset.simulate(format, "multipath", (18, 22), 24, antennas=2, packet_bytes=60)
    assert len(records) == 24
    assert np.ptp(records.table["snr_db"]) > 3
    frames = pickle.loads(pickle.dumps(FrameDataset(records)))
    batch = next(iter(torch.utils.data.DataLoader(frames, batch_size=24)))
    llrs = ExactReceiver()(batch["cells"], batch["channel"], batch["n0"])[batch["mask"]]
    assert ((llrs > 0) != batch["bits"][batch["mask"]]).float().mean() < 0.005
    ratios = llrs / batch["llrs"][batch["mask"]]
    assert ratios.median() == pytest.approx(1, abs=0.1)

    options = {"antennas": 2, "packet_bytes": 60, "path": tmp_path}
    again = dataset.simulate(format, "multipath", (18, 22), 24, **options)
    np.testing.assert_equal(list(again), list(records))
    assert len(pickle.dumps(again)) < 500


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"snr_db": -30}, "no frame was found"), ({"snr_db": (1, 2, 3)}, "two ends of a range")],
)
def test_a_simulation_that_can_give_nothing_says_why(options, cause):
    with pytest.raises(InputError, match=cause):
        dataset.simulate(FORMAT, frames=2, **options)
