"""This module says in one sentence why a function of the extension module refused its arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """A type that nanobind converts, and so may refuse before nock's own code sees the value."""

    words: str
    holds: Callable[[Any], bool]


def is_sequence(value: Any) -> bool:
    is_indexed = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    return is_indexed and not isinstance(value, str | bytes | Mapping)


INTEGER = Kind("an integer", lambda value: hasattr(value, "__index__"))
NAMES = Kind("a list of names", is_sequence)
# The keys are the stub's annotations. The bindings check all other types themselves.
KINDS = {
    "None": Kind("None", lambda value: value is None),
    "bool": Kind("True, False", lambda value: isinstance(value, bool)),
    "SupportsIndex": INTEGER,
    "int": INTEGER,
    "float": Kind("a number", lambda value: hasattr(value, "__float__")),
    "str": Kind("a str", lambda value: isinstance(value, str)),
    "Sequence[str]": NAMES,
    "tuple[int, int]": Kind("a pair of integers", is_sequence),
    "Accepts": Kind("a nock.Accepts", lambda value: type(value).__name__ == "Accepts"),
}


def reword(function: Any, error: TypeError, values: list[Any], keywords: Sequence[str]) -> None:
    """Replace nanobind's list of overloads. The last `values` belong to the `keywords`."""
    # An error with a traceback came from Python code that the function called.
    if error.__traceback__ or not str(error).startswith(f"{function.__name__}(): incompatible"):
        return
    declared, called = function.__wrapped__, function.__qualname__.removesuffix(".__init__")
    count = len(values) - len(keywords)
    positional, named = values[:count], dict(zip(keywords, values[count:], strict=True))
    try:
        declared(*positional, **named)  # The stub's function is empty, so it only checks the call.
    except TypeError as wrong_call:
        error.args = (str(wrong_call).replace(declared.__qualname__, called),)
    else:
        why = wrong_value(inspect.signature(declared).bind(*positional, **named))
        error.args = (why or f"{called}() cannot take ({', '.join(map(type_name, values))})",)


def wrong_value(given: inspect.BoundArguments) -> str | None:
    """Name the first argument that does not suit its annotation."""
    nones, large = [], []
    for name, value in given.arguments.items():
        parameter = given.signature.parameters[name]
        union = [kind_of(each) for each in str(parameter.annotation).split(" | ")]
        if all(union):
            if why := mismatch(value, list(filter(None, union))):
                return f"{name} {why}"
            if isinstance(value, int) and not -(2**31) <= value < 2**31:
                large.append(name)
        elif value is None and parameter.default is not None and KINDS["None"] not in union:
            nones.append(name)
    # Some arguments of other types do take None, so one is blamed only if there is no doubt.
    if len(nones) == 1:
        return f"{nones[0]} cannot be None"
    return f"{large[0]} is out of range" if len(large) == 1 else None


def kind_of(annotation: str) -> Kind | None:
    if annotation.startswith("Literal["):
        return KINDS["str"]._replace(words=annotation.removeprefix("Literal[").removesuffix("]"))
    if annotation.startswith("Callable["):
        return Kind("a function", callable)
    return KINDS.get(annotation)


def mismatch(value: Any, kinds: Sequence[Kind]) -> str | None:
    """Return the rest of a sentence about an argument, if its value is wrong."""
    kind = next((each for each in kinds if each.holds(value)), None)
    if kind is None:
        if NAMES in kinds and isinstance(value, str):
            return f"must be a list of names, such as [{value!r}]"
        choices = " or ".join(", ".join(each.words for each in kinds).rsplit(", ", 1))
        return f"must be {choices}, not {type_name(value)}"
    if kind is INTEGER and isinstance(value, int) and not -(2**63) <= value < 2**63:
        return "does not fit in 64 bits"
    for text in value if kind is NAMES else [value] if isinstance(value, str) else []:
        if not isinstance(text, str):
            return f"must be a list of names, but it has an item of type {type_name(text)}"
        if text != text.encode(errors="replace").decode():
            return f"must be valid Unicode, but it has {text!a}"
    return None


def type_name(value: object) -> str:
    """NumPy's boolean is called `bool` too, so a type that is not built in gets its package."""
    kind = type(value)
    if value is None:
        return "None"
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"
