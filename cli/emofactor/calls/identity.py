"""Which of a table's names are one client. The answer depends on the other names, so it is never stored."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import phonenumbers

from emofactor.util.text import tidy

NOBODY = ""  # the identity of a withheld number
ANONYMOUS = "anonymous"
WITHHELD = re.compile(
    r"(anonymous|unknown|restricted|private|withheld|unavailable|blocked|hidden)( (caller|number))?"
    r"|no caller id|number withheld|asterisk|anonyme?|unbekannt|inconnu|anónimo|非通知(設定)?|公衆電話|通知不可能"
    r"|\+?(0{7,}|266696687|7378742833|86282452253)"  # Twilio spells anonymous, restricted and unavailable on a keypad
)
CALLER_ID = re.compile(r'"?(.*?)"? ?<([^<>]*)>')  # "Anna" <5550101>
ADDRESS = re.compile(r"(?:sips?:|tel:)(.+?)(?:[@;].*)?|(anonymous)@.*")
TELEPHONE = re.compile(r"'?(\(?\+?[0-9 ()./\u2010-\u2015\u2212\u30fc-]+?)(?:(?<=[0-9]{7})\.0)?")  # pandas adds .0
NUMBER = re.compile(r"\+?[0-9]{7,17}")
ENDING_DIGITS = 7  # all spellings of a number end alike
INTERNATIONAL = re.compile(r"(?:\+|00|011|(?=[1-9][0-9]{10}))([0-9]+)")  # exports often leave out the plus
UNSPACED = r"[\u0e00-\u0eff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f]"
NEEDLESS_SPACE = re.compile(rf"(?<={UNSPACED}) | (?={UNSPACED})")  # in Chinese, Japanese, Korean, Thai and Lao


class Number(NamedTuple):
    country: int
    national: int


def identities(names: Iterable[str]) -> dict[str, str]:
    """For each name a key, which is the same for all spellings of one client."""
    plain = {name: _plain(name) for name in set(names)}
    by_ending = defaultdict(set)
    for number in filter(NUMBER.fullmatch, plain.values()):
        by_ending[number[-ENDING_DIGITS:]].add(number)
    in_full: dict[str, str] = {}
    for numbers in by_ending.values():
        if len(numbers) > 1:
            in_full |= _in_full(numbers)
    return {name: in_full.get(key, key) for name, key in plain.items()}


def _plain(name: str) -> str:
    """A name without case, width and needless spaces. A telephone number without its punctuation."""
    text = tidy(unicodedata.normalize("NFKC", name)).casefold()
    if caller := CALLER_ID.fullmatch(text):
        shown, number = caller.groups()
        text = number if _plain(number) != NOBODY else shown.strip('" ')
    if address := ADDRESS.fullmatch(text):
        text = address[1] or address[2]
    if telephone := TELEPHONE.fullmatch(text):
        digits = re.sub(r"(?<=[0-9]) ?\(0\)|[^+0-9]", "", telephone[1])  # as in +44 (0)20
        text = digits if NUMBER.fullmatch(digits) else text
    return NOBODY if WITHHELD.fullmatch(text) else NEEDLESS_SPACE.sub("", text)


def _in_full(numbers: set[str]) -> dict[str, str]:
    """A national number is the one international number that it reaches, when dialled in that number's country."""
    international = {}
    for number in numbers:
        if (match := INTERNATIONAL.fullmatch(number)) and (reached := _dialled(f"+{match[1]}", country=0)):
            international[number] = reached
    known = set(international.values())
    countries = {reached.country for reached in known}
    in_full = {}
    for number in numbers:
        own = {international[number]} if number in international else set()
        matches = known.intersection(_dialled(number, country) for country in countries) - own or own
        if len(matches) == 1:
            reached = matches.pop()
            in_full[number] = f"{reached.country}{reached.national}"
        else:
            in_full[number] = re.sub(r"^0(?=[1-9][0-9]{8})", "", number)  # a spreadsheet drops the first zero
    return in_full


def _dialled(number: str, country: int) -> Number | None:
    """The number that these digits reach from a country."""
    with suppress(phonenumbers.NumberParseException):
        parsed = phonenumbers.parse(number, phonenumbers.region_code_for_country_code(country))
        if phonenumbers.is_possible_number(parsed):
            return Number(parsed.country_code or 0, parsed.national_number or 0)
    return None
