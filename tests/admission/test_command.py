import os
import subprocess
import sys

import numpy as np
import pytest

import neuralphy
from support.commands import neuralphy as command

SMALL = ("--intervals", 120, "--interval", 20, "--target-loss", 0.01)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = np.random.default_rng(0).poisson([1, 2], (300, 2))
    np.savetxt("traces.csv", cells, "%d", ";", header="$web_;video", comments="")
    (tmp_path / "negative.txt").write_text("1\n-2\n")
    (tmp_path / "log.csv").write_text("5,5,300,0\n10,10,600,30\n")
    return tmp_path


def test_traces_give_a_comparison_a_picture_and_a_controller(folder):
    arguments = ("admission", "traces.csv", "--capacity", 30, "--log", "log.csv", *SMALL)
    result = command(*arguments, "--save", "c.safetensors")
    assert result.code == 0, result.err
    assert all(word in result.out for word in ("$web_", "peak rate", "equivalent capacity"))
    assert (folder / "admission.png").read_bytes().startswith(b"\x89PNG")
    controller = neuralphy.load("c.safetensors")
    assert controller.facts()["intervals learned"] == "122"
    assert controller.quality["loss"] <= 0.01
    assert controller.quality["load"] > 0.7
    assert "already exists" in command(*arguments).err


def test_three_classes_on_an_atm_link_are_shown(folder):
    link = ("--atm", 12720, 1, "--target-delay", 1)
    result = command("admission", "traces.csv", "--on-off", 4, 2, 6, *link, *SMALL, "--save", "c.m")
    assert "on 30 cells a slot" in result.out
    assert "target delay" in command("show", "c.m", "-o", "region.svg").out
    assert (folder / "region.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["traces.csv"], "either --capacity or --atm"),
        (["--capacity", 30], "at least one TRACE"),
        (["negative.txt", "--capacity", 30], "not negative"),
        (["traces.csv", "--capacity", 2], "every class peaks above"),
        (["traces.csv", "--capacity", 30, "--requests", 1], "2 in all, not 1"),
        (["traces.csv", "--capacity", 1e9, "--requests", 1, "--requests", 1e6], "at most 10,000"),
        (["traces.csv", "--capacity", 30, "--save", "admission.png"], "the same file"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, cause, folder):
    result = command("admission", *arguments)
    assert result.code == 1
    assert cause in result.err
    assert not (folder / "admission.png").exists()


def test_a_run_over_its_target_says_so_and_keeps_its_files(folder):
    (folder / "steady.txt").write_text("2\n" * 9)
    # The log teaches that a connection sends a tenth of what it now does.
    (folder / "log.csv").write_text("".join(f"{n},{4 * n},0\n" for n in range(1, 60)))
    words = "steady.txt --capacity 30 --log log.csv --interval 20 --intervals 30 --requests 30"
    result = command("admission", *words.split(), "--save", "c.safetensors")
    assert result.code == 1
    assert "missed its target" in result.err
    assert neuralphy.load("c.safetensors").quality["loss"] > 1e-3
    assert (folder / "admission.png").exists()


def test_the_model_is_saved_when_nobody_reads_the_output(folder):
    reader, writer = os.pipe()
    os.close(reader)
    words = ["admission", "traces.csv", "--capacity", 30, *SMALL, "--save", "c.safetensors"]
    subprocess.run([sys.executable, "-m", "neuralphy", *map(str, words)], stdout=writer, timeout=90)
    os.close(writer)
    assert neuralphy.load("c.safetensors").capacity == 30
