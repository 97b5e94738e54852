"""How an option is declared, so that one line serves the command line, `help`, editors, mypy and the jobs."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import FrozenInstanceError, dataclass
from fractions import Fraction
from typing import Any, ClassVar, overload

from kavosh.options import values


class Option[Given, Parsed]:
    """A field of a `Group`. It is set to what a user gave, where None means nothing, and reads as the parsed value.

    Type checkers take a dataclass's parameters from `__set__`, and its attributes from `__get__`.
    """

    def __init__(
        self, parse: Callable[[Any], Any], metavar: str, help: str, default: Any = None, *, everyday: bool = False
    ) -> None:
        self.parse, self.metavar, self.help, self.default, self.is_everyday = parse, metavar, help, default, everyday

    def __set_name__(self, group: type[Group], name: str) -> None:
        self.group, self.name = group, name

    @overload
    def __get__(self, options: None, owner: Any) -> None: ...

    @overload
    def __get__(self, options: object, owner: Any) -> Parsed: ...

    def __get__(self, options: object, owner: Any) -> Any:
        return None if options is None else vars(options)[self.name]

    def __set__(self, options: object, value: Given | None) -> None:
        if self.name in vars(options):  # mypy would lose the parsed types in a frozen dataclass.
            raise FrozenInstanceError(self.name)
        vars(options)[self.name] = self.parsed(value)

    def parsed(self, value: Any) -> Any:
        return values.parsed(self.flag, self.parse, value) if is_given(value) else self.default

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    @property
    def is_repeatable(self) -> bool:
        return bool(self.default == ())


@dataclass(eq=False, repr=False)
class Group:
    """Options that belong together. A command takes whole groups."""

    title: ClassVar[str]

    def given(self, *groups: type[Group]) -> dict[str, Any]:
        """The options of these groups that differ from their defaults, as JSON values that parse back."""
        return {
            each.name: as_json(value)
            for group in groups
            for each in options_of(group)
            if (value := getattr(self, each.name)) != each.default
        }


def is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple) and not value)


def options_of(group: type[Group]) -> Iterator[Option[Any, Any]]:
    """Its own, and those of the groups that it is made of."""
    return (each for part in group.__mro__ for each in vars(part).values() if isinstance(each, Option))


def flag_of(name: str) -> str:
    return f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")


def as_json(value: Any) -> Any:
    return spelled(value) if isinstance(value, Fraction) else value


def spelled(number: Fraction) -> str:
    decimal = repr(float(number))
    return decimal if Fraction(decimal) == number else str(number)


def describe(function: Callable[..., Any], options: list[Option[Any, Any]]) -> None:
    """Show the options in the signature and the docstring of a function that takes them as `**options`."""
    own = inspect.signature(function)
    named = [each for each in own.parameters.values() if each.kind is not each.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
        for each in options
        if each.name not in own.parameters
    ]
    vars(function)["__signature__"] = own.replace(parameters=[*named, *keywords])
    lines = [f"{each.name} : {each.metavar or 'bool'}\n{textwrap.indent(each.help, '    ')}" for each in options]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options", "-------", *lines])
