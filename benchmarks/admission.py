"""Admission control: link Q, a change of traffic, other links, and the time of a decision."""

import dataclasses
import sys

import numpy as np

from harness import SHARED_DATA, best_seconds, main
from neuralphy.admission import Controller, Link, Source, Traffic, on_off, read_sources, simulate
from neuralphy.admission.study import HINDSIGHT, LEARNED, compare

LINK_Q = Link(capacity=100, buffer=200, interval=500)
TARGET = 1e-3
OTHER_LINKS = 40


def measured(name, mean=1):
    return read_sources(SHARED_DATA / f"traffic_{name}.txt", mean)[0]


def untrained(link, phases, target=TARGET, **options):
    peaks = np.max([[source.peak for source in phase.sources] for phase in phases], axis=0)
    return Controller(link.capacity, peaks, target, **options)


def load(log):
    return log.carried / (LINK_Q.capacity * LINK_Q.interval)


def link_q(report):
    report.section("Link Q, from untrained: load over the last half of 3,000 intervals")
    phases = [Traffic([measured("ethernet"), measured("video")], requests=[4, 4])]
    outcomes = compare(untrained(LINK_Q, phases), LINK_Q, phases)
    controller, ours = outcomes.pop(LEARNED)
    for name, (_, log) in outcomes.items():
        goal = 0.98 if name == HINDSIGHT else None
        report.ratio(name, load(ours[1500:]), load(log[1500:]), "", at_least=goal)
    best = outcomes[HINDSIGHT].log
    report.ratio("the same over the whole run", load(ours), load(best), "", at_least=0.98)
    report.value("loss over the whole run", ours.loss, at_most=TARGET)

    both = untrained(LINK_Q, phases, target_delay=0.1)
    log = both.rehearse(LINK_Q, dataclasses.replace(phases[0], intervals=1000))
    report.value("mean delay under a delay target", log.mean_delay, "slots", at_most=0.1)
    # Counts near the edge of the region take the longest path.
    for case, each in (("a decision", controller), ("a decision with a delay target", both)):
        seconds = best_seconds(lambda each=each: [each.admit([40, 35], 0) for _ in range(2000)])
        report.value(case, seconds / 2000 * 1e6, "us", at_most=100)


def change(report):
    usual = Traffic([measured("ethernet"), measured("video")], [4, 4], intervals=1500)
    heavier = Traffic([measured("ethernet", 1.3), measured("video", 1.3)], [4, 4], 1500)
    unequal = [measured("ethernet", 3), measured("video", 0.5)]
    cases = {
        "every connection sends 30% more": [usual, heavier],
        "every connection sends 23% less": [heavier, usual],
        "the mix turns from light and smooth to heavy and bursty": [
            Traffic(unequal, requests, 1500) for requests in ([0.2, 14], [4, 1])
        ],
    }
    for title, phases in cases.items():
        report.section(f"At interval 1,500, {title}")
        outcomes = compare(untrained(LINK_Q, phases), LINK_Q, phases)
        ours = outcomes.pop(LEARNED).log
        for name, (_, log) in outcomes.items():
            report.ratio(f"{name}; it loses {log.loss:.2g}", load(ours), load(log), "")
        report.value("loss over the whole run", ours.loss, at_most=TARGET)
        settled = load(ours[2500:])
        windows = (ours[start : start + 20] for start in range(1500, 2980))
        good = (each.loss <= TARGET and load(each) >= 0.9 * settled for each in windows)
        report.value(
            "back to the target, at 90% of the final load", np.argmax(list(good)), "intervals"
        )


def random_link(rng):
    """A link, its traffic in one to three mixes, and a target."""
    capacity = rng.choice([30, 50, 100, 200, 400])
    link = Link(capacity, capacity * rng.choice([0.2, 1, 2, 5]), rng.choice([50, 100, 200, 500]))
    sources = []
    for peak in capacity * np.exp(rng.uniform(*np.log([0.015, 0.2]), rng.integers(1, 5))):
        if rng.random() < 0.5:
            trace = measured(rng.choice(["ethernet", "video"]))
            sources.append(Source(trace.cells * peak / trace.peak))
        else:
            on = np.exp(rng.uniform(*np.log([2, 100])))
            sources.append(on_off(peak, on, on * rng.uniform(0.5, 8), rng))
    ending, mixes = rng.choice([0.02, 0.05, 0.1]), rng.integers(1, 4)
    phases = []
    for shares in rng.dirichlet([0.6] * len(sources), mixes):
        demand = capacity * rng.uniform(1.2, 2.5) / (shares @ [each.mean for each in sources])
        phases.append(Traffic(sources, shares * demand * ending, 3000 // mixes, ending))
    return link, phases, rng.choice([1e-2, 3e-3, 1e-3, 3e-4, 1e-4])


def others(report):
    report.section(f"{OTHER_LINKS} random links, from untrained, 3,000 intervals each")
    rng, ratios, loads = np.random.default_rng(2), [], []
    for _ in range(OTHER_LINKS):
        link, phases, target = random_link(rng)
        log = simulate(untrained(link, phases, target), link, phases, rng, rng.random() < 0.5)
        ratios.append(log.loss / target)
        loads.append(log[1500:].carried / (link.capacity * link.interval))
    report.value("median load", np.median(loads))
    report.value("median loss over the target", np.median(ratios))
    report.value("links over their target", np.sum(np.array(ratios) > 1))
    report.value("worst loss over the target", max(ratios), at_most=1)


def bursts(report):
    report.section("Bursts of half the capacity for 500 slots in 2,500: 100 runs")
    ratios = []
    for seed in range(100):
        source = on_off(50, 500, 2000, seed)
        phases = [Traffic([source], [8 / source.mean])]
        log = simulate(untrained(LINK_Q, phases), LINK_Q, phases, seed, continuous=True)
        ratios.append(log.loss / TARGET)
    report.value("runs over their target", np.sum(np.array(ratios) > 1), at_most=1)
    report.value("worst loss over the target", max(ratios))


if __name__ == "__main__":
    if not SHARED_DATA.is_dir():
        sys.exit(f"This benchmark replays the traffic traces in {SHARED_DATA}, which is absent.")
    main(link_q, change, others, bursts)
