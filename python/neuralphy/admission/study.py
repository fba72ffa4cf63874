"""A controller beside the classical rules, on the same link and the same requests."""

from collections.abc import Sequence
from typing import NamedTuple

from neuralphy.admission.controller import Controller
from neuralphy.admission.link import Link
from neuralphy.admission.log import Log
from neuralphy.admission.policies import EquivalentCapacity, PeakRate, best_fixed_limit
from neuralphy.admission.simulation import Policy, Traffic, simulate
from neuralphy.progress import Progress, silent

LEARNED, HINDSIGHT = "learned", "best fixed limit, in hindsight"


class Outcome(NamedTuple):
    policy: Policy
    log: Log


def compare(
    controller: Controller,
    link: Link,
    phases: Sequence[Traffic],
    seed: int = 0,
    continuous: bool = False,
    progress: Progress = silent,
) -> dict[str, Outcome]:
    """Run the controller and each rule. The rules are told about the first phase's sources."""
    sources, target = phases[0].sources, controller.target_loss
    policies: dict[str, Policy] = {
        LEARNED: controller,
        "peak rate": PeakRate(link.capacity, sources),
        "equivalent capacity": EquivalentCapacity(link.capacity, sources, target),
    }
    outcomes: dict[str, Outcome] = {}
    for name, policy in policies.items():
        log = simulate(
            policy,
            link,
            phases,
            seed,
            continuous,
            lambda done: progress((len(outcomes) + done) / 6),
        )
        outcomes[name] = Outcome(policy, log)
    targets = target, controller.target_delay
    best = best_fixed_limit(
        link, phases, *targets, seed, continuous, lambda done: progress((1 + done) / 2)
    )
    return outcomes | {HINDSIGHT: Outcome(*best)}
