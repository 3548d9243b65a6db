"""The manual's reference, and its table of options."""

import json
import re
from collections import defaultdict

from .header import Argument, Call, Header


def paragraphs(text: str) -> list[str]:
    """An indented paragraph is a table or a formula, and keeps its layout."""
    return [
        f"```\n{block}\n```"
        if re.search(r"^ ", block, flags=re.MULTILINE)
        else re.sub(r"`[^`]*`|[*<]", lambda m: m[0] if len(m[0]) > 1 else "\\" + m[0], block)
        for block in text.split("\n\n")
        if block
    ]


def mark(argument: Argument) -> str:
    words = [
        argument.direction,
        f"{argument.place}{f'[{argument.length}]' * bool(argument.length)}",
    ]
    return " ".join(words + ["optional"] * argument.is_optional + ["kept"] * argument.is_kept)


def prototype(call: Call) -> str:
    texts = [argument.in_c + "," for argument in call.arguments]
    texts[-1] = texts[-1][:-1] + ");"
    if not any(argument.place for argument in call.arguments) and len(texts) < 4:
        return f"int {call.name}({' '.join(texts)}"
    lines = [
        f"    {text:<32}// {mark(argument)}" if argument.place else f"    {text}"
        for text, argument in zip(texts, call.arguments)
    ]
    return "\n".join([f"int {call.name}(", *lines])


def reference(header: Header) -> str:
    blocks = [f"## {header.name}.h", *paragraphs(header.introduction)]
    if header.constants:
        rows = "".join(f"\n| `{name}` | {n} | {text} |" for name, n, text in header.constants)
        blocks.append(f"| constant | value | |\n|---|---|---|{rows}")
    for section in header.sections:
        blocks += [f"### {section.title}"] * bool(section.title) + paragraphs(section.introduction)
        for group in section.groups:
            blocks.append("```c\n" + "\n".join(map(prototype, group.calls)) + "\n```")
            blocks += paragraphs(group.comment)
    return "\n\n".join(blocks)


def option_parts(listing: str) -> dict[str, str]:
    """A table for each owner, from what psolver-accel options --json prints."""
    tables: dict[str, str] = defaultdict(
        lambda: "| option | default | values | meaning |\n|---|---|---|---|"
    )
    for option in map(json.loads, listing.splitlines()):
        tables[option["owner"]] += (
            f"\n| `{option['name']}` | {option['default']} "
            f"| {option['range'].replace('|', ', ')} | {option['description']} |"
        )
    return dict(tables)
