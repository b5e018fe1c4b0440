"""The credits and licences that a file owes to the corpora that it was made from."""

import os
from collections.abc import Iterable
from pathlib import Path

from emofactor.corpora.locate import Catalogue, Published
from emofactor.util.arrays import Settings

SPEECH_CORPORA = ("librispeech", "commonvoice")  # the published ones that serve as background speech
LICENCES = {
    "CC0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "CC BY 3.0": "https://creativecommons.org/licenses/by/3.0/",
    "CC BY 4.0": "https://creativecommons.org/licenses/by/4.0/",
    "Apache 2.0": "https://www.apache.org/licenses/LICENSE-2.0",
}
ODBL = "ODbL 1.0"  # its section 4.3 asks for a notice on what is made from a database
ODBL_ADDRESS = "https://opendatacommons.org/licenses/odbl/1-0/"


def credit_lines(corpora: Iterable[Published]) -> list[str]:
    """A line for each corpus, then the address of each licence that they name."""
    lines = []
    for corpus in corpora:
        lines.append(f"{corpus.title}: {corpus.credit}")
        if ODBL in corpus.credit:
            lines.append(f"Contains information from {corpus.title}, which is available under {ODBL}: {ODBL_ADDRESS}")
    named = " ".join(lines)
    return lines + [f"{licence}: {address}" for licence, address in LICENCES.items() if licence in named]


def speech_corpora_of(paths: Iterable[str], catalogue: Catalogue) -> list[Published]:
    """The published background speech among these recordings. It is known by its folder's name, as when it is found."""
    folders = {part.lower() for folder in set(map(os.path.dirname, paths)) for part in Path(folder).parts}
    return [
        corpus
        for name, corpus in catalogue.corpora.items()
        if name in SPEECH_CORPORA and folders & {name, *map(str.lower, corpus.also_named)}
    ]


def credits_of(settings: Settings, catalogue: Catalogue) -> list[str]:
    """From an archive's settings: its own lines, or those of the published corpora that a model names."""
    titles = settings.get("trained_on", ())
    trained_on = [corpus for corpus in catalogue.corpora.values() if corpus.title in titles]
    return settings.get("credits") or credit_lines(trained_on)
