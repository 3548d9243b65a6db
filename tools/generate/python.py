"""The Python package's table of calls, for ctypes."""

from .header import Argument, Header

SCALARS = {"int64_t": "c_int64", "psa_address": "c_int64", "double": "c_double"}


def ctype(argument: Argument) -> str:
    if argument.is_text:
        return "c_char_p"
    if argument.stars == 2:
        return "POINTER(c_void_p)"
    if argument.type not in SCALARS:
        return "c_void_p"
    return f"POINTER({SCALARS[argument.type]})" if argument.stars else SCALARS[argument.type]


def parts(header: Header) -> dict[str, str]:
    calls = []
    for call in header.calls:
        lines = "".join(f"        {ctype(a)},  # {a.name}\n" for a in call.arguments)
        calls.append(f'    "{call.name}": [\n{lines}    ],')
    return {
        "constants": "\n".join(f"{name} = {value}" for name, value, _ in header.constants),
        "calls": "\n".join(calls),
    }
