import numpy as np
import pytest
from scipy.stats import binom

from neuralphy import admission
from neuralphy.admission import FixedLimit, Link, Source, Traffic, on_off, simulate
from neuralphy.admission.queue import PacketQueue
from neuralphy.errors import InputError


def test_the_link_by_hand():
    # The backlog goes 5, 4, 0, 3, after 5 cells overflow in the first slot.
    lost, delay, backlog = Link(capacity=10, buffer=5).carry(np.array([20, 9, 0, 13]))
    assert (lost, backlog) == (5, 3)
    assert delay == pytest.approx((5 + 4 + 3) / 37)


def test_an_atm_link_counts_53_byte_cells():
    assert Link.atm(bit_rate=424_000, slot=0.1, buffer=0).capacity == pytest.approx(100)


@pytest.mark.parametrize("seed", range(3))
def test_a_queue_of_single_cells_is_the_link(seed):
    arrivals = np.append(np.random.default_rng(seed).poisson(3.1, 495), [0] * 5)
    link = Link(3, 7, interval=500)
    queue, sent = PacketQueue(link), []
    for slot, cells in enumerate(arrivals):
        for _ in range(cells):
            queue.offer(slot, 1)
        leaving, report = queue.end_slot()
        assert len(leaving) <= 3
        sent += leaving
    lost, delay, _ = link.carry(arrivals)
    assert report == pytest.approx((arrivals.sum(), lost, delay, 500))
    assert lost > 0
    assert sent == sorted(sent)


def test_a_packet_longer_than_a_slot_takes_several():
    queue = PacketQueue(Link(2, 5, interval=4))
    for packet, cells in (("long", 5), ("too much", 3), ("short", 1)):
        queue.offer(packet, cells)
    slots = [queue.end_slot() for _ in range(4)]
    assert [leaving for leaving, _ in slots] == [[], [], ["long", "short"], []]
    assert slots[-1][1] == (9, 3, 2, 4)


def test_an_on_off_source_has_its_burst_length():
    source = on_off(4, on=10, off=30)
    bursts = np.count_nonzero(np.diff(source.cells) > 0)
    assert np.count_nonzero(source.cells) / bursts == pytest.approx(10, rel=0.03)
    assert (source.peak, source.variance) == pytest.approx((4, 3), rel=0.03)


def test_a_trace_is_replayed_round_and_round():
    arrivals = Source([1, 2, 3]).arrivals(np.array([0, 5]), slots=4)
    np.testing.assert_array_equal(arrivals, np.add([1, 2, 3, 1], [3, 1, 2, 3]))


def test_loss_with_no_buffer_follows_the_binomial():
    traffic = Traffic([on_off(1, on=2, off=2)], [30], intervals=200)
    log = simulate(FixedLimit(10), Link(6, 0), traffic)
    active = np.arange(11)
    assert log.loss == pytest.approx(
        binom.pmf(active, 10, 0.5) @ (active - 6).clip(0) / 5, rel=0.05
    )


def test_only_a_continuous_run_keeps_its_backlog():
    link, traffic = Link(1, 15, interval=10), Traffic([Source([1])], [50], intervals=3)
    assert simulate(FixedLimit(2), link, traffic).lost.tolist() == [0, 0, 0]
    assert simulate(FixedLimit(2), link, traffic, continuous=True).lost.tolist() == [0, 5, 10]


def test_the_classical_rules():
    source, none = Source([0, 0, 0, 4]), np.zeros(1)
    assert admission.most_that_fit(admission.PeakRate(100, [source]), none, 0) == 25
    # n + 3.09 √(3 n) is 99.2 at 58, and 100.1 at 59.
    assert admission.most_that_fit(admission.EquivalentCapacity(100, [source], 1e-3), none, 0) == 58
    best, log = admission.best_fixed_limit(Link(20, 0, 10), Traffic([Source([3])], [9], 20), 1e-3)
    assert (best.limit, log.loss) == (6, 0)


@pytest.mark.parametrize(
    "text",
    [
        "3\n0\n7\n1\n",
        "\ufeffcells\r\n\r\n3\r\n0\r\n\r\n7\r\n1\r\n",
        "# a trace\n3,0;\n0;\n7,0;\n1;",
        "3, 0, 7, 1\n",
        "web;video\n3;1\n0;1\n7;1\n1;2\n",
        "web\tvideo\n\n3\t1\n0\t1\n7\t1\n1\t2\n",
    ],
)
def test_a_trace_reads_however_it_was_saved(text, tmp_path):
    (tmp_path / "trace.txt").write_text(text, encoding="utf-8")
    assert admission.read_sources(tmp_path / "trace.txt")[0].cells.tolist() == [3, 0, 7, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3\n-1\n", "not negative, but number 2 is -1"),
        ("3\nnan\n", "must be finite"),
        ("0\n0\n", "sends nothing"),
        ("3\n1+2j\n", "real numbers"),
        ("0,3\n1,0\n2,7\n3,1\n", "'1' only rises"),
    ],
)
def test_a_bad_trace_is_named(text, cause, tmp_path):
    (tmp_path / "trace.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        admission.read_sources(tmp_path / "trace.txt")


def test_a_log_is_read_by_its_header_or_by_position(tmp_path):
    path = tmp_path / "log.csv"
    for text in ("2,3,500,4\n1,1,200,0\n", "Lost;Offered;a;b\n4;500;2;3\n\n0;200;1;1\n"):
        path.write_text(text)
        log = admission.read_log(path, classes=2)
        assert (log.counts.tolist(), log.loss) == ([[2, 3], [1, 1]], 4 / 700)
    with pytest.raises(InputError, match="each of 3 classes"):
        admission.read_log(path, classes=3)
    path.write_text("2,3,4,500\n")
    with pytest.raises(InputError, match="row 1 loses more cells than it offers"):
        admission.read_log(path, classes=2)
