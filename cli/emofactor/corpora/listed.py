"""A published corpus with no reader of its own: its folder holds list.csv, with path, speaker and emotion."""

from pathlib import Path

from emofactor.data.listing import Listing
from emofactor.tables import table
from emofactor.util.errors import UserError

LIST = "list.csv"


def read(root: Path) -> Listing:
    if not (root / LIST).is_file():
        raise UserError(f"{root} has no {LIST}; write one with the columns path, speaker and emotion")
    return table.read(root / LIST)
