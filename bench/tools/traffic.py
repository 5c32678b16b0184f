"""Tools from a corpus, the structural tags that offer them, and replies that call them."""

import itertools
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FUNCTION_SCHEMAS = "Glaiveai2K*.json"  # in MaskBench
PROSE = (
    "That depends on a few things that I can't know from here, so let me look them up first. If the figure "
    "is below 40 (as it was last week), the usual plan holds; otherwise we'll need the second option, which "
    'costs about $12.50 more. The note says "check twice", and I will.\n\n'
)


@dataclass(frozen=True)
class Tool:
    name: str
    schema: dict[str, Any]
    arguments: dict[str, Any]


def spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def json_call(tool: Tool) -> str:
    return f'<tool_call>\n{{"name": "{tool.name}", "arguments": {spell(tool.arguments)}}}\n</tool_call>'


def xml_call(tool: Tool) -> str:
    parameters = "".join(
        f"<parameter={key}>\n{value if isinstance(value, str) else spell(value)}\n</parameter>\n"
        for key, value in tool.arguments.items()
    )
    return f"<tool_call>\n<function={tool.name}>\n{parameters.rstrip()}\n</function>\n</tool_call>"


# By the name of XGrammar's template.
MODELS: dict[str, Callable[[Tool], str]] = {"qwen_3": json_call, "qwen_3_coder": xml_call}


def make_tag(model: str, tools: list[Tool]) -> str:
    import xgrammar

    functions = [
        {"type": "function", "function": {"name": tool.name, "parameters": tool.schema}} for tool in tools
    ]
    text: str = xgrammar.get_model_structural_tag(model, functions, reasoning="disabled").model_dump_json()
    return text


def read_tools(corpus: Path, seed: int) -> Iterator[Tool]:
    """Goes round without end. A corpus with no function schemas gives all its objects."""
    paths = sorted(corpus.rglob(FUNCTION_SCHEMAS)) or sorted(corpus.rglob("*.json"))
    random.Random(seed).shuffle(paths)
    found = []
    for path in paths:
        entry = json.loads(path.read_bytes())
        valid = [test["data"] for test in entry.get("tests", []) if test["valid"]]
        if valid and isinstance(valid[0], dict):
            name = path.stem.rpartition("---")[2]
            found.append(Tool(name, entry["schema"], valid[0]))
    for lap in itertools.count() if found else ():
        for tool in found:
            yield Tool(f"{tool.name}_{lap}" if lap else tool.name, tool.schema, tool.arguments)
