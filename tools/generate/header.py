"""Reads a public header: the one description of the interface."""

import re
from dataclasses import dataclass
from pathlib import Path

FIRST_RELEASE = "1.0"
COMMENT = r"/\*(?:(?!\*/).)*\*/"
MARK = re.compile(r"(in|out|inout) (host|device)(?:\[([\w*]+)\])?( optional)?( kept)?")
ARGUMENT = re.compile(r"(const )?(\w+) (\**)(\w+)(?: /\* (.*) \*/)?")
PLAIN_TYPES = ("int64_t", "double", "char", "void", "psa_address")


class HeaderError(Exception):
    """The header has something that no binding could be made from."""


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    stars: int
    is_const: bool
    direction: str = "in"
    place: str | None = None
    length: str | None = None
    is_optional: bool = False
    is_kept: bool = False

    @property
    def is_text(self) -> bool:
        return self.type == "char"

    @property
    def is_function(self) -> bool:
        return self.type.endswith("_fn")

    @property
    def is_handle(self) -> bool:
        return self.type not in PLAIN_TYPES and not self.is_function

    @property
    def is_settings(self) -> bool:
        """Options that a call reads, which may always be NULL."""
        return self.type == "psa_options" and self.is_const

    @property
    def in_c(self) -> str:
        return f"{'const ' * self.is_const}{self.type} {'*' * self.stars}{self.name}"


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Argument, ...]
    since: str


@dataclass(frozen=True)
class Group:
    """Calls that follow one comment."""

    comment: str
    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str
    groups: list[Group]


@dataclass(frozen=True)
class Header:
    name: str
    introduction: str
    constants: list[tuple[str, int, str]]  # name, value, comment
    sections: list[Section]

    @property
    def calls(self) -> list[Call]:
        return [call for part in self.sections for group in part.groups for call in group.calls]


def read_argument(call: str, text: str) -> Argument:
    found = ARGUMENT.fullmatch(" ".join(text.split()))
    if found is None:
        raise HeaderError(f"{call}: cannot read the argument '{text.strip()}'")
    const, kind, stars, name, comment = found.groups()
    bare = Argument(name, kind, len(stars), const is not None)
    is_input = (
        (bare.is_text and bare.is_const)
        or (bare.stars == 1 and kind not in PLAIN_TYPES)
        or (bare.stars == 0 and kind != "psa_address")
    )
    if is_input and comment is None:
        return bare
    mark = MARK.fullmatch(comment or "")
    if is_input or mark is None:
        wanted = "no mark" if is_input else "a mark such as /* out host[3] optional */"
        raise HeaderError(f"{call}: {name} needs {wanted}")
    direction, place, length, optional, kept = mark.groups()
    if (place == "device") != (bare.stars == 0) or (bare.is_const and direction != "in"):
        raise HeaderError(f"{call}: the mark of {name} contradicts its type")
    return Argument(
        name, kind, bare.stars, bare.is_const, direction, place, length, bool(optional), bool(kept)
    )


def prose(comment: str) -> str:
    """The text of a comment, with its line breaks and indents."""
    return re.sub(r"^ \*(?: |$)", "", comment[2:-2], flags=re.MULTILINE).strip()


def read_group(comment: str, declarations: str) -> Group:
    since = re.search(r"Since\s+(\d+\.\d+)", comment)
    calls = tuple(
        Call(
            name,
            tuple(read_argument(name, text) for text in arguments.split(",")),
            since[1] if since else FIRST_RELEASE,
        )
        for name, arguments in re.findall(r"int (\w+)\(([^;]*)\);", declarations)
    )
    return Group(comment, calls)


def read_header(path: Path) -> Header:
    text = path.read_text(encoding="utf-8")
    constants = [
        (name, int(value), comment)
        for name, value, comment in re.findall(r"\b(PSA_\w+) = (\d+),? *(?:/\* (.*) \*/)?", text)
    ]
    pieces = re.findall(
        rf"^({COMMENT})?\n?((?:^int psa_[^;]*;\n)*)", text, flags=re.MULTILINE | re.DOTALL
    )
    sections = [Section("", "", [])]
    for comment, declarations in pieces:
        if title := re.match(r"---- (.*?) ----(.*)", prose(comment), flags=re.DOTALL):
            sections.append(Section(title[1], title[2].strip(), []))
        elif declarations:
            sections[-1].groups.append(read_group(prose(comment), declarations))
    introduction = re.sub(r"\s*SPDX-License-Identifier: \S+", "", prose(pieces[0][0]))
    return Header(path.stem, introduction, constants, [s for s in sections if s.groups])
