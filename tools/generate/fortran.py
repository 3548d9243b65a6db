"""The Fortran modules. A call is bound as it is, unless Fortran has a better way to say one of its
arguments: then psa_c_NAME is the binding, and psa_NAME wraps it."""

import textwrap
from dataclasses import dataclass, field

from .header import Argument, Call, Header

INDENT = "    "
NUMBERS = {
    "int64_t": "integer(c_int64_t)",
    "psa_address": "integer(c_int64_t)",
    "double": "real(c_double)",
    "void": "real(c_double)",
    "char": "character(kind=c_char)",
}
ADDRESSED_TYPES = {"real": "real(c_double)", "complex": "complex(c_double_complex)"}
ADDRESSED_RANKS = range(6)


def laid_out(lines: list[str], depth: int) -> str:
    def folded(line: str) -> str:
        margin = INDENT * depth + line[: len(line) - len(line.lstrip())]
        parts = textwrap.wrap(
            line.strip(), 98, initial_indent=margin, subsequent_indent=margin + 2 * INDENT
        )
        return " &\n".join(parts)

    return "\n".join(folded(line) for line in lines)


def procedure(heading: str, body: list[str]) -> list[str]:
    return [heading, *(INDENT + line for line in body), "end function", ""]


def may_be_null(argument: Argument) -> bool:
    return argument.is_settings or (argument.is_optional and argument.stars > 0)


def is_wrapped(call: Call) -> bool:
    return any(a.is_text or may_be_null(a) or a.name == "status" for a in call.arguments)


def is_opaque(argument: Argument) -> bool:
    return argument.is_handle or argument.stars == 2 or argument.is_kept and argument.stars > 0


def by_reference(argument: Argument, attributes: str = "", shape: str | None = None) -> str:
    """An array that is written is inout, since a failing call leaves it alone."""
    if argument.is_function:
        return f"type(c_funptr), intent(in) :: {argument.name}"
    kind = "type(c_ptr)" if is_opaque(argument) else NUMBERS[argument.type]
    is_array = argument.length is not None or argument.is_text
    if shape is None and is_array:
        shape = argument.length if (argument.length or "").isdigit() else "*"
    is_read = argument.direction == "in" or argument.stars == 0
    intent = "in" if is_read else "inout" if is_array else argument.direction
    return f"{kind}, intent({intent}){attributes} :: {argument.name}{f'({shape})' * is_array}"


def bound_declaration(argument: Argument) -> str:
    if argument.is_function:
        return f"type(c_funptr), value :: {argument.name}"
    if argument.stars == 0:
        return f"{NUMBERS[argument.type]}, value :: {argument.name}"
    if may_be_null(argument) or (is_opaque(argument) and argument.stars == 1):
        return f"type(c_ptr), value :: {argument.name}"
    return by_reference(argument)


def bound_name(call: Call) -> str:
    return call.name.replace("psa_", "psa_c_", 1) if is_wrapped(call) else call.name


def binding(call: Call) -> list[str]:
    names = ", ".join(argument.name for argument in call.arguments)
    label = f",name='{call.name}'" * is_wrapped(call)
    return procedure(
        f"integer(c_int) function {bound_name(call)}({names}) bind(c{label})",
        ["import", *map(bound_declaration, call.arguments)],
    )


@dataclass
class Wrapper:
    required: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    passed: dict[str, str] = field(default_factory=dict)  # by the C argument's name

    def take_text(self, text: Argument) -> None:
        self.required.append(text.name)
        self.declarations.append(f"character(*), intent({text.direction}) :: {text.name}")
        if text.length is None:
            self.passed[text.name] = f"c_text({text.name})"
            return
        self.declarations.append(f"character(len({text.name}) + 1, c_char) :: buffer")
        self.before.append("buffer = c_null_char")
        self.passed |= {text.name: "buffer", text.length: "len(buffer, c_int64_t)"}
        self.after.append(f"{text.name} = buffer(:scan(buffer, c_null_char) - 1)")

    def take_optional(self, data: Argument, later: list[str]) -> None:
        """A length that comes `later` than its array is the array's size."""
        name, is_given = data.name, f"if (present({data.name}))"
        self.optional.append(name)
        self.passed[name] = f"{name}_at"
        self.before += [f"{name}_at = c_null_ptr", f"{is_given} {name}_at = c_loc({name})"]
        self.declarations.append(f"type(c_ptr) :: {name}_at")
        if data.length is None or data.length not in later:
            self.declarations.append(by_reference(data, ", optional, target"))
            return
        self.declarations.append(by_reference(data, ", optional, target, contiguous", ":"))
        self.declarations.append(f"integer(c_int64_t) :: {data.length}")
        self.before.append(f"{data.length} = 0")
        self.before.append(f"{is_given} {data.length} = size({name}, kind=c_int64_t)")
        self.passed[data.length] = data.length

    def take(self, argument: Argument, later: list[str]) -> None:
        if argument.is_text:
            self.take_text(argument)
        elif argument.is_settings:
            self.optional.append(argument.name)
            self.declarations.append(by_reference(argument, ", optional"))
            self.passed[argument.name] = f"or_null({argument.name})"
        elif may_be_null(argument):
            self.take_optional(argument, later)
        elif argument.name == "status":  # the result has that name
            self.required.append("own")
            self.declarations.append("integer(c_int), intent(in) :: own")
            self.passed["status"] = "int(own, c_int64_t)"
        else:
            self.required.append(argument.name)
            self.declarations.append(by_reference(argument))
            self.passed[argument.name] = argument.name


def wrapper(call: Call) -> list[str]:
    names = [argument.name for argument in call.arguments]
    made = Wrapper()
    for index, argument in enumerate(call.arguments):
        if argument.name not in made.passed:
            made.take(argument, names[index + 1 :])
    own, passed = made.required + made.optional, (made.passed[name] for name in names)
    forward = f"status = {bound_name(call)}({', '.join(passed)})"
    return procedure(
        f"integer(c_int) function {call.name}({', '.join(own)}) result(status)",
        [*made.declarations, *made.before, forward, *made.after],
    )


def address_function(name: str, kind: str, rank: int) -> list[str]:
    """Fortran 2008 has no assumed rank, so psa_address_of has one of these for each."""
    shape, first = (f"({', '.join(index * rank)})" * (rank > 0) for index in ":1")
    body = [f"address = transfer(c_loc(array{first}), address)"]
    if rank > 0:
        body = [
            "address = 0",
            "if (size(array, kind=c_int64_t) == 0) return",
            "address = not_contiguous",
            f"if (is_contiguous(array)) {body[0]}",
        ]
    return procedure(
        f"integer(c_int64_t) function {name}(array) result(address)",
        [f"{kind}, intent(in), target :: array{shape}", *body],
    )


def constant(name: str, value: int) -> str:
    is_status = name == "PSA_OK" or name.startswith("PSA_ERROR_")
    return f"integer({'c_int' if is_status else 'c_int64_t'}), parameter :: {name} = {value}"


def parts(header: Header, template: str) -> dict[str, str]:
    """A call that the template binds is the template's own business."""
    calls = [call for call in header.calls if f"name='{call.name}'" not in template]
    addressed = {
        f"address_of_{name}_{rank}": (kind, rank)
        for name, kind in ADDRESSED_TYPES.items()
        for rank in ADDRESSED_RANKS
    }
    functions = [line for name, how in addressed.items() for line in address_function(name, *how)]
    return {
        "constants": laid_out([constant(name, value) for name, value, _ in header.constants], 1),
        "bindings": laid_out([line for call in calls for line in binding(call)][:-1], 2),
        "wrappers": laid_out([line for c in calls if is_wrapped(c) for line in wrapper(c)][:-1], 1),
        "private_addresses": laid_out([f"private :: {', '.join(addressed)}"], 1),
        "address_procedures": laid_out([f"module procedure {', '.join(addressed)}"], 2),
        "address_functions": laid_out(functions[:-1], 1),
    }
