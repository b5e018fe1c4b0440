"""Reading a job list. A line is a job if it is a plain emofactor command; any other line is for the shell."""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from emofactor.run.runnable import Runnable
from emofactor.stages.job import program

Line = Runnable | str
Parser = Callable[[list[str]], Runnable | None]  # takes the words after `emofactor`

# A word in which the shell would expand nothing. shlex would do, but takes seconds for a large recipe.
WORD = r"""(?:[\w@%+=:,./-]++|'[^']*+'|"[^"$`\\]*+")++"""
PLAIN_LINE = re.compile(rf"((?:[ \t]*+{WORD})*+)(?:(?<!\S)#.*|[ \t]+#.*|[ \t]*)")
WORDS = re.compile(WORD)
QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def read(path: Path, parse: Parser) -> list[Line]:
    """Without the comments and the empty lines."""
    lines: list[Line] = []
    for text, words in _commands(path.read_text(encoding="utf-8-sig", errors="surrogateescape")):
        if words is None:
            lines.append(text)
        elif words:
            arguments = _after_program(words)
            job = parse(arguments) if arguments else None
            lines.append(job or text)
    return lines


def _commands(content: str) -> Iterator[tuple[str, list[str] | None]]:
    """Each command, with its words if it is plain. An open quote or a final backslash joins the next line to it."""
    text = ""
    for line in content.split("\n"):
        text += line
        if plain := PLAIN_LINE.fullmatch(text):
            yield text, [_unquoted(word) for word in WORDS.findall(plain[1])]
        elif _is_complete(text):
            yield text, None
        else:
            text = text.removesuffix("\\") if text.endswith(" \\") else text + "\n"
            continue
        text = ""
    if text:
        yield text, None  # the shell says what is wrong with it


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word:
        return word
    return QUOTED.sub(lambda match: match[1] or match[2] or "", word)


def _is_complete(text: str) -> bool:
    try:
        shlex.split(text, comments=True)
    except ValueError:
        return False
    return True


def _after_program(words: list[str]) -> list[str]:
    """Nothing if the line starts another program, or another installation of this one."""
    for start in (program(), ["emofactor"]):
        if words[: len(start)] == start:
            return words[len(start) :]
    return []
