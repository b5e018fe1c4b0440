"""Users' own vectors: Kaldi's ark or scp, or an HDF5 file with `utterances` (text) and `vectors` (utterance, value)."""

from pathlib import Path
from typing import ClassVar, Self

from emofactor.data.files import resolve
from emofactor.data.kaldi_names import prefixed_id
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

        def key_of(u: Utterance) -> str:
            names = (u.key, f"{u.corpus}/{u.id}", prefixed_id(u), f"{u.corpus}/{prefixed_id(u)}")
            return next((name for name in names if name in known), u.key)

        keys = list(map(key_of, utterances))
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
