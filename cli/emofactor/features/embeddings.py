"""Users' own vectors: Kaldi's ark or scp, or an HDF5 file with `utterances` (text) and `vectors` (utterance, value)."""

from pathlib import Path
from typing import ClassVar, Self

from emofactor.data.files import resolve
from emofactor.data.utterance import Utterance
from emofactor.features import FrontEnd
from emofactor.store.rows import Rows, content
from emofactor.util.arrays import Array
from emofactor.util.cache import Cache


class Embeddings(FrontEnd):
    from_audio: ClassVar[bool] = False
    path: str

    def of_utterances(self, utterances: list[Utterance], seed: int, cache: Cache) -> list[Array]:
        known = set(Rows.of(Path(self.path), None).keys)
        keys = [full if (full := f"{u.corpus}/{u.id}") in known and u.key not in known else u.key for u in utterances]
        return list(Rows.of(Path(self.path), keys).table("vectors"))

    @property
    def fingerprint(self) -> object:
        return [super().fingerprint, content(Path(self.path))[1]]

    def obstacle(self) -> str:
        return "" if self.path else "needs features.embeddings.path in a --config file"

    def anchored(self, folder: Path) -> Self:
        return self.model_copy(update={"path": self.path and resolve(self.path, folder)})

    def files(self) -> list[Path]:
        return [Path(self.path)] if self.path else []
