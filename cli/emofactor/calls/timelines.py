"""The stored timelines: each recording's segments, with their emotions and speakers."""

import logging
from functools import cache
from pathlib import Path

from emofactor.calls import store
from emofactor.calls.listing import Call
from emofactor.calls.timeline import Timeline, unpacked
from emofactor.inference.model import Model
from emofactor.inference.speaker_embedding import PROJECTION
from emofactor.store import archive
from emofactor.store.workdir import WorkDir
from emofactor.util.code_version import code_version
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_digest, fingerprint

log = logging.getLogger(__name__)


@cache
def code_key() -> str:
    """Of all that makes a timeline, apart from the recording and the model."""
    return fingerprint(code_version("emofactor.calls.diarisation"), file_digest(PROJECTION))


class Timelines:
    """Those of one model, in the work directory. A recording without speech has a reason in place of one."""

    def __init__(self, work: WorkDir, model: Model) -> None:
        self.folder = work.root / store.TIMELINES
        self.suffix = f".{model.fingerprint}.h5"

    def path(self, call: Call) -> Path:
        return self.folder / f"{call.digest}.{call.channel or 0}{self.suffix}"

    def remove_those_of_other_models(self, digests: set[str]) -> None:
        for path in list(self.folder.glob("*.h5")):
            if not path.name.endswith(self.suffix) and path.name.partition(".")[0] in digests:
                path.unlink()

    def read(self, call: Call) -> Timeline | str | None:
        """None if this release has made no sound one with this model."""
        path = self.path(call)
        if not path.exists():
            return None
        try:
            header, tree = archive.read(path, "timeline")
        except UserError as error:
            log.warning("%s", error)
            path.unlink()
            return None
        if header.settings.get("code") != code_key():
            return None
        if "reason" in header.settings:
            return header.settings["reason"]
        return unpacked(header.settings, tree)
