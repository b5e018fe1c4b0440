"""Common Voice: <language>/validated.tsv and <language>/clips/."""

import csv
from collections.abc import Iterator
from pathlib import Path

from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

LIST = "validated.tsv"


def read(root: Path) -> Listing:
    """Read one language's folder, or a folder of languages."""
    lists = sorted([*root.glob(LIST), *root.glob(f"*/{LIST}"), *root.glob(f"cv-corpus*/*/{LIST}")])
    return Listing([utterance for path in lists for utterance in _utterances(path)], sources=lists)


def _utterances(path: Path) -> Iterator[Utterance]:
    """The list is streamed, because a release has millions of rows."""
    folder = path.parent / "clips"
    language = path.parent.name.lower()
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
        if not {"client_id", "path"} <= set(rows.fieldnames or ()):
            raise UserError(f"{path} lacks Common Voice's client_id and path columns")
        for row in rows:
            yield Utterance(
                id=row["path"].removesuffix(".mp3"),
                path=f"{folder}/{row['path']}",
                speaker=row["client_id"][:16],
                language=language,
            )
