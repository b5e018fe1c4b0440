"""The columns of `predict`. They are known before its first row, and no two have the same heading."""

from collections.abc import Collection, Sequence
from typing import Any

from emofactor.util.text import label

# Some of FIELDS; "probabilities", "dimensions" and "emotion_factors", or "error" and "code"; and "columns", the cells
# of its row in the user's table.
Record = dict[str, Any]
FIELDS = ("path", "start", "end", "channel", "speaker", "language", "emotion", "familiarity")
CLASS_PREFIX = "p_"
RATING_PREFIX = "rated_"
INPUT_PREFIX = "input_"
ERROR_PREFIX = "error_"


class Layout:
    """`fields` are the keys that records will have, and `headings` those of the user's tables.

    With `may_have_sides`, a record has a channel only if its recording turns out to be a two-sided call.
    """

    def __init__(
        self,
        fields: Collection[str],
        emotions: Sequence[str],
        dimensions: Sequence[str] = (),
        headings: Sequence[str] = (),
        may_have_sides: bool = False,
    ) -> None:
        self.fields = [name for name in FIELDS if name in fields]
        self.possible = ["channel", "error"] if may_have_sides else ["error"]
        self.ratings = apart(list(dimensions), {*FIELDS, "error"}, RATING_PREFIX)
        self.classes = apart(list(emotions), {*FIELDS, "error", *self.ratings.values()}, CLASS_PREFIX)
        taken = {*fields, *self.possible, "emotion", "probabilities", *emotions}
        taken |= {*self.classes.values(), *self.ratings.values()}
        if dimensions:
            taken.add("dimensions")
        self.own = apart(list(headings), taken, INPUT_PREFIX)
        self.code = apart(["code"], set(self.own.values()), ERROR_PREFIX)["code"]

    @property
    def header(self) -> list[str]:
        """The columns that may stay empty come last."""
        return [*self.fields, *self.ratings.values(), *self.classes.values(), *self.own.values(), *self.possible]

    def nested(self, record: Record) -> Record:
        """For JSON."""
        ours = {key: record[key] for key in (*FIELDS, *record) if key in record and key not in ("columns", "code")}
        if "code" in record:
            ours[self.code] = record["code"]
        return ours | {self.own[name]: cell for name, cell in record.get("columns", ())}

    def cells(self, record: Record) -> Record:
        """By heading."""
        cells = self.nested(record)
        if "code" in record:
            del cells[self.code]
        cells |= {self.classes[name]: p for name, p in record.get("probabilities", {}).items()}
        cells |= {self.ratings[name]: rating for name, rating in record.get("dimensions", {}).items()}
        return {name: cells.get(name, "") for name in self.header}


def apart(names: list[str], taken: set[str], prefix: str) -> dict[str, str]:
    """Name -> heading, with the prefix where the name is taken. Spreadsheets and databases ignore case."""
    reserved = set(map(label, taken))
    used = reserved | set(map(label, names))
    headings = {}
    for name in names:
        heading = name
        while label(name) in reserved and label(heading) in used:
            heading = prefix + heading
        used.add(label(heading))
        headings[name] = heading
    return headings
