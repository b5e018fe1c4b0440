"""A folder of recordings as a table of calls. A pattern takes the client and the date from each file's name."""

import os
import re
from pathlib import Path

from emofactor.data.files import audio_files
from emofactor.util.errors import UserError

EXAMPLE = "--pattern '{client}_{date}*'"
DATE_FORMS = (
    r"\d{4}[-_./年]\d\d?[-_./月]\d\d?日?",
    r"\d\d?[-_. ](?:\d\d?|[a-z]{3,9})[-_. ](?:\d{4}|\d\d)",
    r"(?:19|20)\d{6}(?:\d{4}|\d{6})?",
    r"1\d{9}(?:\d{3})?",  # a Unix time
)
FIELDS = {
    "client": r"[^/]+?",
    "date": rf"(?<!\d)(?:{'|'.join(DATE_FORMS)})(?!\d)",
    "channel": r"left|right|[lrab]|\d\d?",
}


class NamePattern:
    """Matches the end of a path, with or without its extension."""

    def __init__(self, text: str) -> None:
        self.text = text
        named = re.findall(r"\{(.*?)\}", text)
        self.fields = [name for name in FIELDS if name in named]
        if sorted(named) != sorted(self.fields) or not {"client", "date"} <= set(named):
            raise UserError(
                f"--pattern takes {{client}} and {{date}} once each, and may have {{channel}} and *, as in {EXAMPLE}"
            )
        # If the shortest and the longest reading of each * give the same fields, the name leaves no doubt.
        self._readings = [self._compiled(star) for star in ("[^/]*?", "[^/]*")]

    def _compiled(self, star: str) -> re.Pattern[str]:
        meanings = {"*": star} | {f"{{{name}}}": f"(?P<{name}>{form})" for name, form in FIELDS.items()}
        parts = re.split(r"(\*|\{.*?\})", re.sub(r"\*+", "*", self.text))
        body = "".join(meanings.get(part) or re.escape(part) for part in parts)
        return re.compile(f"(?:.*/)?{body}", re.IGNORECASE)

    def cells(self, name: str) -> list[str]:
        """One for each of `fields`."""
        for text in (os.path.splitext(name)[0], name):
            matches = [reading.fullmatch(text) for reading in self._readings]
            found = [match.groupdict() for match in matches if match]
            if found and found[0] != found[1]:
                meanings = " or ".join(f"'{fields['client']}' on {fields['date']}" for fields in found)
                raise UserError(f"its name fits --pattern in two ways: {meanings}; write a * for each other part")
            if found:
                cells = found[0] | {"date": found[0]["date"].replace("_", "-")}
                return [cells[field] for field in self.fields]
        raise UserError(f"its name does not fit --pattern '{self.text}'")


def names_in(folder: Path, excerpts: Path) -> list[str]:
    """Of the recordings below a folder, which may hold the work directory and its excerpts."""
    root = folder.resolve()
    start = len(os.path.join(root, ""))
    paths = map(str, audio_files(root))
    return [path[start:] for path in paths if not path.startswith(f"{excerpts}/")]
