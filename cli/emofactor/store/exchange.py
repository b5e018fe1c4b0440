"""Writing an archive for other tools: Kaldi's ark with its scp, Kaldi's GMM, or CSV."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import h5py

from emofactor.store import archive, hdf5, kaldi
from emofactor.store.atomic import refuse_existing, replacing
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import csv_text

WITH_UBM = ("ubm", "eigenvoices", "total-variability", "emotion-space")
FACTOR_PREFIX = "factor_"


class Labels(NamedTuple):
    speaker: str
    emotion: str


def export(
    source: Path, output: Path, labels: Mapping[str, Labels] | None = None, kaldi_ids: Mapping[str, str] | None = None
) -> None:
    """By utterance, `labels` are further columns of a CSV, and `kaldi_ids` are the keys of an ark."""
    if h5py.is_hdf5(source) and archive.read_header(source).kind in WITH_UBM:
        refuse_existing(output)
        _, tree = archive.read(source)
        kaldi.write_gmm(output, tree["ubm"])
        return
    check_output(output)
    rows = Rows.of(source, None, "features", "factors", "scores")
    ids = kaldi_ids or {}
    if ids and output.suffix.lower() == ".ark":
        rows = Rows.of(source, sorted(rows.keys, key=lambda key: ids.get(key, key)))
    name = next(name for name in ("frames", "vectors", "scores") if name in rows.shapes)
    framed = name == "frames"

    def entries() -> Iterator[tuple[str, Array]]:
        for block in rows.blocks():
            yield from zip(block.keys, block.frames() if framed else block.table(name), strict=True)

    if output.suffix.lower() == ".ark":
        kaldi.write_ark(output, ((ids.get(key, key), array) for key, array in entries()))
        return
    _write_csv(output, entries(), _columns(rows, name), framed, labels or {})


def _columns(rows: Rows, name: str) -> list[str]:
    """Classes for scores, emotions for emotion factors, and else numbers."""
    first = rows.archives[0]
    if name == "scores":
        return list(archive.read(first.path)[1]["classes"])
    if first.header.kind == "factors":
        with archive.opened(first.path) as file:
            if "axes" in file:
                return [FACTOR_PREFIX + emotion for emotion in hdf5.values(hdf5.member(file, "axes"))]
    return [f"v{index + 1}" for index in range(rows.shapes[name][0])]


def check_output(path: Path) -> None:
    if path.suffix.lower() not in (".ark", ".csv"):
        raise UserError(f"{path}: the name must end in .ark or .csv")
    refuse_existing(path)
    if path.suffix.lower() == ".ark":
        refuse_existing(path.with_suffix(".scp"))


def _write_csv(
    path: Path, entries: Iterable[tuple[str, Array]], columns: list[str], framed: bool, labels: Mapping[str, Labels]
) -> None:
    leading = ["utterance", *(Labels._fields if labels else ()), *(["frame"] if framed else [])]
    with replacing(path) as file:
        file.write(csv_text([[*leading, *columns]]).encode())
        for key, array in entries:
            about = [key, *labels.get(key, ())]
            rows = ([*about, index, *frame] for index, frame in enumerate(array)) if framed else [[*about, *array]]
            file.write(csv_text(rows).encode())
