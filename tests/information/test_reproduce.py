import re

import numpy as np
import pytest

from neuralphy import load
from neuralphy.information import InformationPlanes
from neuralphy.reproduce import conditional, flow, risk, shapes
from neuralphy.reproduce.findings import Claim, Findings
from support.commands import neuralphy

HEXAGON = np.array([[0, 0]] + [[np.cos(a), np.sin(a)] for a in np.arange(6) * np.pi / 3])


def test_shapes_tell_known_constellations_apart():
    square = load("qam-16").points
    assert shapes.packing(square) == pytest.approx(0.4)
    assert (shapes.triangular_share(HEXAGON), shapes.triangular_share(square)) == (1, 0)
    cube = np.array(list(np.ndindex(2, 2, 2))) - 0.5
    assert shapes.is_centre_and_shell(np.vstack([cube, [0, 0, 0]]))
    assert not shapes.is_centre_and_shell(cube)
    assert shapes.thickness(cube) == pytest.approx(1)
    assert shapes.thickness(cube * [1, 1, 0] + 1) == pytest.approx(0)


def test_mismatch_ignores_rotation_reflection_scale_and_order():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(8, 2))
    turned = 3 * rng.permutation(points) @ np.linalg.qr(rng.normal(size=(2, 2)))[0]
    assert shapes.mismatch(points, turned) < 1e-9
    assert shapes.mismatch(load("8psk").points, points) > 0.3


def test_the_verdicts_on_fig_4_follow_the_curves():
    counts = np.array([25, 100, 600, 1000])
    carriers, snrs = np.ogrid[:2, :3]
    as_claimed = np.tile((snrs - carriers)[..., None] + 100 / counts, (3, 1, 1, 1))
    assert all(claim.seen for claim in conditional.claims(as_claimed, counts))
    opposite = counts - as_claimed
    assert not any(claim.seen for claim in conditional.claims(opposite, counts))


@pytest.mark.parametrize("settles", [True, False])
def test_the_verdicts_on_fig_5_follow_the_record(settles):
    steps = np.arange(400)
    information = np.ones((400, 3)) if settles else np.outer(steps + 1, [1, 2, 3])
    loss = np.exp(-np.minimum(steps, 200 if settles else 400) / 100)
    with_output = information * (0.99 if settles else 2)
    record = InformationPlanes(
        steps, loss, np.ones((400, 5)), information, with_output, "abc", 1, 100
    )
    assert [claim.seen for claim in flow.claims(record)] == [settles] * 5


def test_a_claim_is_reported_as_seen_only_if_it_was():
    claims = [Claim("a", "test", "1", seen=True), Claim("b", "test", "2", seen=False)]
    rows = Findings("title", None, claims).markdown("a.png").splitlines()[-2:]
    assert rows == ["| a | test | 1 | **seen** |", "| b | test | 2 | **not seen** |"]


def test_guessing_among_eight_labels_costs_three_bits():
    assert risk.log_loss(np.zeros((5, 8)), np.arange(5)) == pytest.approx(3)


def test_a_quick_run_writes_every_figure_and_overwrites_nothing(tmp_path):
    folder = tmp_path / "new" / "folder"
    result = neuralphy("reproduce", "--quick", "-o", folder)
    assert "186, 626, 659" in result.out
    report = (folder / "claims.md").read_text(encoding="utf-8")
    written = re.findall(r"(?m)^\| (.*?) \| .* \| \*\*(seen|not seen)\*\* \|$", report)
    assert len(written) == 20
    for statement, verdict in written:
        assert f"\n  {verdict:<9} {statement}: ".replace(r"\|", "|") in result.out
    for name in ("fig3", "fig4", "fig5", "risk"):
        assert f"({name}.png)" in report
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in neuralphy("reproduce", "risk", "-o", folder).err
