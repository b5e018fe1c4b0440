"""Typed settings, and the base of front ends, representations and back ends."""

import re
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from emofactor.util.code_version import code_version
from emofactor.util.errors import UserError
from emofactor.util.text import label, number, tidy


def _real(value: Any) -> Any:
    try:
        return number(tidy(value)) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError("it should be a number") from error


def _whole(value: Any) -> Any:
    if isinstance(value, str) and re.search(r"[,.].{3}$", tidy(value)):  # 1,000 could be one or a thousand
        raise ValueError("it should be a whole number without separators")
    return _real(value)


def _items(value: Any) -> Any:
    """A list may be written as 'a, b, c'."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


# A settings file gives every value as text. These types parse it as people type it.
Tidied = BeforeValidator(lambda value: label(value) if isinstance(value, str) else value)
Listed = BeforeValidator(_items)
Name = Annotated[str, Tidied]
Names = Annotated[tuple[Name, ...], Listed]
Integer = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[Integer, Field(ge=0, le=10**12)]
Amount = Annotated[float, BeforeValidator(_real), Field(ge=0, le=1e12)]
Share = Annotated[Amount, Field(le=1)]
Cost = Annotated[Amount, Field(ge=1e-9, le=1e9)]


class Section(BaseModel):
    """A group of settings. It is frozen, and an unknown name is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True)

    @property
    def fingerprint(self) -> object:
        return dict(self)


Typed = TypeVar("Typed", bound=BaseModel)


def validated(kind: type[Typed], values: object) -> Typed:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise UserError("; ".join(map(_in_words, error.errors()))) from error


def _in_words(problem: Any) -> str:
    """One of pydantic's errors, for the user."""
    setting = ".".join(map(str, problem["loc"]))
    reason = problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    if isinstance(problem["input"], str | int | float):
        reason += f" (it is '{problem['input']}')"
    return f"'{setting}': {reason}"


class Component(Section):
    """A front end, representation or back end. Its fields are its settings.

    `type` names the file that defines it, in the package of its base class.
    """

    type: str
    extra: ClassVar[str] = ""  # the pip extra that installs `needs`
    needs: ClassVar[tuple[str, ...]] = ()  # optional modules that it imports

    @classmethod
    def of(cls, entry: Any) -> Self:
        """Make the component that an entry of the settings describes."""
        if isinstance(entry, cls):
            return entry
        name = str(entry.get("type", "")).replace("-", "_")
        module = f"{cls.__module__}.{name}"
        if name.isidentifier() and find_spec(module):
            import_module(module)
            for subclass in cls.__subclasses__():
                if subclass.__module__ == module:
                    return subclass.model_validate(entry)
        raise ValueError(f"there is no type '{entry.get('type', '')}'; give 'like' and the name of another entry")

    @property
    def fingerprint(self) -> object:
        return [dict(self), code_version(self.__module__)]

    def obstacle(self) -> str:
        """Why it cannot run on this installation; empty if it can."""
        if all(map(find_spec, self.needs)):
            return ""
        return f"needs the {self.extra} extra: pip install '.[{self.extra}]' in the checkout"
