"""Common Voice: <language>/validated.tsv and <language>/clips/."""

import csv
from pathlib import Path

from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

LIST = "validated.tsv"


def read(root: Path) -> Listing:
    """One language's folder, or a folder of languages."""
    listing = Listing(sources=sorted([*root.glob(LIST), *root.glob(f"*/{LIST}"), *root.glob(f"cv-corpus*/*/{LIST}")]))
    for path in listing.sources:
        with path.open(
            encoding="utf-8-sig", errors="replace", newline=""
        ) as file:  # streamed: a release lists millions
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
            if not {"client_id", "path"} <= set(rows.fieldnames or ()):
                raise UserError(f"{path} lacks Common Voice's client_id and path columns")
            clips, language = path.parent / "clips", path.parent.name.lower()
            listing.utterances += [
                Utterance(
                    row["path"].removesuffix(".mp3"), f"{clips}/{row['path']}", row["client_id"][:16], language=language
                )
                for row in rows
            ]
    return listing
