"""The stubs, and the versions of the exported symbols."""

import textwrap

from .header import FIRST_RELEASE, Argument, Call, Header


def is_cleared(argument: Argument) -> bool:
    """What a host may go on to use or free, though the call failed."""
    is_made = argument.stars == 2 or (argument.type == "psa_address" and argument.stars == 1)
    return is_made or (argument.name == "count" and argument.direction == "out")


def stub(call: Call) -> str:
    cleared = [argument.name for argument in call.arguments if is_cleared(argument)]
    if call.name.endswith("_destroy"):
        answer = f"{call.arguments[0].name} == NULL ? PSA_OK : unavailable()"
    else:
        answer = f"CLEARED({cleared[0]})" if cleared else "unavailable()"
    opening = f"int {call.name}("
    unbroken = ", ".join(argument.in_c.replace(" ", "~") for argument in call.arguments)
    heading = textwrap.fill(
        unbroken + ")", 100, initial_indent=opening, subsequent_indent=" " * len(opening)
    )
    return f"{heading.replace('~', ' ')}\n{{\n    return {answer};\n}}"


def stub_parts(header: Header, template: str) -> dict[str, str]:
    calls = [call for call in header.calls if f"int {call.name}(" not in template]
    return {"stubs": "\n\n".join(map(stub, calls))}


def symbol_parts(calls: list[Call]) -> dict[str, str]:
    releases = sorted({call.since for call in calls}, key=lambda r: tuple(map(int, r.split("."))))
    nodes = []
    for earlier, release in zip([FIRST_RELEASE, *releases[1:]], releases[1:]):
        names = "".join(f"        {call.name};\n" for call in calls if call.since == release)
        nodes.append(f"PSA_{release} {{\n    global:\n{names}}} PSA_{earlier};")
    return {"later_releases": "\n\n".join(nodes)}
