"""Writes docs/blocks.md from the GRC definitions, so that the two cannot drift apart."""

import inspect
import itertools
from pathlib import Path
from typing import Any

import yaml

from neuralphy import blocks

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "blocks.md"
INTRODUCTION = """# Block reference

The blocks are under `[NeuralPHY]` in GNU Radio Companion, and in `neuralphy.blocks` in Python.
A bad parameter fails when the block is built. An error while running is logged, kept in the block's
`error`, and ends the flowgraph; a bad message is logged and dropped. Put a throttle before our
blocks, not after them: their buffers are large.

<!-- Written by scripts/block_reference.py from grc/. -->"""


def call_of(name: str) -> str:
    if name not in blocks.__all__:
        return ""
    parameters = inspect.signature(getattr(blocks, name)).parameters.values()
    shown = (str(parameter.replace(annotation=parameter.empty)) for parameter in parameters)
    short = (text if len(text) < 50 else text.partition("=")[0] + "=..." for text in shown)
    return f"`{name}({', '.join(short)})`"


def ports_of(ports: list[dict[str, Any]]) -> str:
    def describe(port: dict[str, Any]) -> str:
        if port.get("domain") == "message":
            return f"message `{port['id']}`"
        kind = "stream" if "$" in port["dtype"] else f"{port['dtype']} stream"
        return kind + (" of vectors" if "vlen" in port else "")

    return ", ".join(map(describe, ports)) or "none"


def section_of(block: dict[str, Any]) -> list[str]:
    inputs, outputs = block.get("inputs", []), block.get("outputs", [])
    ports = f"In: {ports_of(inputs)}. Out: {ports_of(outputs)}." if inputs or outputs else ""
    call = call_of(block["id"].removeprefix("neuralphy_"))
    return [f"### {block['label']}", call, ports, block["documentation"].strip()]


def render() -> str:
    definitions = [yaml.safe_load(path.read_text()) for path in (ROOT / "grc").glob("*.block.yml")]
    definitions.sort(key=lambda block: (block["category"], block["label"]))
    paragraphs = [INTRODUCTION]
    for category, group in itertools.groupby(definitions, lambda block: block["category"]):
        paragraphs.append(f"## {category.rpartition('/')[2]}")
        paragraphs += [text for block in group for text in section_of(block) if text]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
