"""--reuse: the archives of other work directories stand in for equal jobs of this one."""

from contextlib import suppress
from pathlib import Path

from emofactor.run.freshness import Seen
from emofactor.store import archive
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError


def offer_archives(work: WorkDir, folder: Path) -> None:
    """Note the archives of a work directory, or of those in a folder. A job with the fingerprint of one links to it."""
    if not folder.is_dir():
        raise UserError(f"--reuse {folder}: no such folder")
    folder = folder.resolve()
    others = [root for root in (folder, *folder.iterdir()) if root != work.root and WorkDir(root).state.is_dir()]
    if not others and work.root != folder and work.root.parent != folder:
        raise UserError(f"--reuse {folder}: this is no work directory, and holds none")
    seen = {}
    for path in (path for root in others for path in root.glob("exp/**/*.h5")):
        with suppress(UserError):  # what cannot be read is computed
            # Without a state, it is checked against its checksum before it is used.
            seen[str(path)] = Seen(state="", content="", mark=archive.read_header(path).fingerprint)
    work.ledger.record(seen=seen)
