"""Writes and reads arguments in each style, as a model and an engine's parser do."""

import html
import itertools
import json
import re

MINIMAX = "]<]minimax[>["
QUOTE = '<|"|>'
# An element, with the places of its key, its label and its value.
ELEMENTS = {
    "qwen_xml": "<parameter={key}>{value}</parameter>",
    "minimax_xml": '<parameter name="{key}">{value}</parameter>',
    "glm_xml": "<arg_key>{key}</arg_key><arg_value>{value}</arg_value>",
    "deepseek_xml": '<｜DSML｜parameter name="{key}" string="{label}">{value}</｜DSML｜parameter>',  # noqa: RUF001
    "deepseek_v4_1_xml": '<｜DSML｜ parameter name="{key}" string="{label}">{value}</｜DSML｜ parameter>',  # noqa: RUF001
    "kimi_k3_xml": '<|open|>argument key="{key}" type="{label}"<|sep|>{value}<|close|>argument<|sep|>',
}
STYLES = ["json", *ELEMENTS, "cohere_xml", "minimax_m3_xml", "gemma"]
KIMI_LABELS = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
COHERE_LABELS = {str: "raw", list: "list", dict: "dict"}
MOST_READINGS = 4096


def spell(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def label(style, value):
    return KIMI_LABELS.get(type(value), "number") if "kimi" in style else json.dumps(isinstance(value, str))


def write_nested(style, value):
    if not isinstance(value, dict | list):
        return spell(value)
    text = ""
    for key, part in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        inside = write_nested(style, part)
        if style == "cohere_xml":
            name = f' name="{html.escape(key)}"' if key else ""
            text += f'<cofl:value{name} type="{COHERE_LABELS.get(type(part), "json")}">{inside}</cofl:value>'
        else:
            text += f"{MINIMAX}<{key or 'item'}>{inside}{MINIMAX}</{key or 'item'}>"
    return text


def write_gemma(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{write_gemma(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(write_gemma, value)) + "]"
    return QUOTE + value + QUOTE if isinstance(value, str) else spell(value)


def write(style, arguments):
    if style in ELEMENTS:
        return "".join(
            ELEMENTS[style].format(key=key, label=label(style, value), value=spell(value))
            for key, value in arguments.items()
        )
    if style == "json":
        return spell(arguments)
    return write_gemma(arguments) if style == "gemma" else write_nested(style, arguments)


# ---- Reading. A value is JSON text, so that no number is rounded. Each function lists every reading. ----


def as_json(text):
    try:
        json.loads(text, parse_constant=int)
    except ValueError:
        return []
    return [text]


def combine(members, is_object=True):
    keys = [json.dumps(key) + ":" if is_object else "" for key, _ in members]
    products = itertools.islice(itertools.product(*(values for _, values in members)), MOST_READINGS)
    insides = [",".join(map(str.__add__, keys, values)) for values in products]
    return [f"{{{inside}}}" if is_object else f"[{inside}]" for inside in insides]


def read_value(style, written, text):
    if written is None:
        raw = text.removeprefix("\n").removesuffix("\n") if style == "qwen_xml" else text
        return [*as_json(text), json.dumps(raw)]
    if written in ("true", "string"):
        return [json.dumps(text)]
    assert label(style, json.loads(text)) == written
    return [text]


def read_elements(style, text):
    pattern = re.escape(ELEMENTS[style]).replace("</arg_key>", r"</arg_key>\s*")
    pattern = re.compile(r"\s*" + re.sub(r"\\{(\w+)\\}", r"(?P<\1>.*?)", pattern) + r"\s*", re.DOTALL)
    members = []
    while text:
        found = pattern.match(text)
        value = read_value(style, found.groupdict().get("label"), found["value"])
        members.append((html.unescape(found["key"]), value))
        text = text[found.end() :]
    return combine(members)


def read_cohere(text):
    stack = [(None, "dict", [])]
    pieces = re.compile(r'\s*(?:<cofl:value(?: name="([^"]*)")? type="(\w+)">|</cofl:value>)')
    while text.strip():
        found = pieces.match(text)
        text = text[found.end() :]
        key, kind = found[1] and html.unescape(found[1]), found[2]
        if kind in ("raw", "json"):
            value, _, text = text.partition("</cofl:value>")
            stack[-1][2].append((key, [json.dumps(value) if kind == "raw" else value]))
        elif kind:
            stack.append((key, kind, []))
        else:
            key, kind, members = stack.pop()
            stack[-1][2].append((key, combine(members, kind == "dict")))
    ((_, _, members),) = stack
    return combine(members)


def read_minimax(text):
    stack = [(None, "", [])]
    for piece in text.split(MINIMAX)[1:]:
        name, _, after = piece[1:].partition(">")
        if not name.startswith("/"):
            stack.append((name, after, []))
            continue
        key, inside, members = stack.pop()
        assert (key, after.strip()) == (name[1:], "")
        values = [] if members else [*as_json(inside), json.dumps(inside)]
        if members or not inside:
            values += combine(members) + combine(members, False) * all(name == "item" for name, _ in members)
        stack[-1][2].append((key, values))
    ((_, _, members),) = stack
    return combine(members)


def read_gemma(text):
    pieces = text.split(QUOTE)
    key = re.compile(r"(?<=[{,])\s*([^\s{}\[\],:]+):")
    pieces[::2] = [key.sub(lambda found: json.dumps(found[1]) + ":", piece) for piece in pieces[::2]]
    pieces[1::2] = map(json.dumps, pieces[1::2])
    return ["".join(pieces)]


def read(style, text):
    """Some styles don't show a value's type, and then its schema decides among the readings."""
    if style in ELEMENTS:
        return read_elements(style, text)
    return {"json": as_json, "cohere_xml": read_cohere, "minimax_m3_xml": read_minimax, "gemma": read_gemma}[
        style
    ](text)
