"""The C library's messages in Python's terms: its axes are ours in reverse, under other names."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator

from .library import Error

KEYWORDS = {"mesh": "kmesh", "n": "shape", "periodic": "pbc"}
NUMBER = r"(-?[\d.]+(?:e[-+]\d+)?)"

RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?:the options )?mesh_x, mesh_y and mesh_z state", "kmesh states"),
    (r"the Green's function mesh_x, mesh_y and mesh_z", "the solver kmesh"),
    (
        r"(?:option )?\b(mesh|shift|padded)_([xyz])\b",
        lambda m: f"{KEYWORDS.get(m[1], m[1])}[{'zyx'.index(m[2])}]",
    ),
    (r"\b(n|periodic|k)\[([012])\]", lambda m: f"{KEYWORDS.get(m[1], m[1])}[{2 - int(m[2])}]"),
    (r"^n gives", "shape gives"),
    (r"\bcell\[(\d)\]", lambda m: f"cell[{2 - int(m[1]) // 3}][{int(m[1]) % 3}]"),
    (r"\b(cell vector|right angles to) ([abc])\b", lambda m: f"{m[1]} {'cba'['abc'.index(m[2])]}"),
    (r"\balong ([xyz])\b", lambda m: f"along axis {'zyx'.index(m[1])}"),
    (rf"\({NUMBER}, {NUMBER}, {NUMBER}\)", r"(\3, \2, \1)"),
    (r"\b(\d+) x (\d+) x (\d+)\b", r"\3 x \2 x \1"),
    (r"\brho\b", "density"),
]


@contextlib.contextmanager
def in_callers_terms() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if error.is_in_c_terms:
            message = str(error)
            for pattern, replacement in RULES:
                message = re.sub(pattern, replacement, message)
            error.args, error.is_in_c_terms = (message,), False
        raise
