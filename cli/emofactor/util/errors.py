"""The one exception that reaches users as a message, without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""

    code = "bad_input"  # for programs; unlike the message, it never changes

    def __init_subclass__(cls) -> None:
        """NoSpeechError has the code no_speech."""
        cls.code = "_".join(re.findall("[A-Z][a-z]*", cls.__name__.removesuffix("Error"))).lower()


class BadAudioError(UserError):
    """A recording cannot be read, is past a limit, or lacks the span or channel that was asked for."""


def raise_all(heading: str, problems: Iterable[str]) -> None:
    """Stop with every problem at once, if there is any."""
    if found := list(problems):
        raise UserError("\n  ".join([f"{heading}:", *found]))


def unknown(what: str, name: object, known: Iterable[str]) -> UserError:
    """An error for a misspelt name, with the nearest right one."""
    nearest = get_close_matches(str(name).lower(), list(known), n=1, cutoff=0)
    hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
    return UserError(f"unknown {what} '{name}'{hint}")
