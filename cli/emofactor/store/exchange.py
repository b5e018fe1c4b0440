"""Writing an archive for other tools: Kaldi's ark with its scp, Kaldi's GMM, or CSV."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import h5py

from emofactor.store import archive, kaldi
from emofactor.store.atomic import refuse_existing, replacing
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import csv_text

WITH_UBM = ("ubm", "eigenvoices", "total-variability", "emotion-space")


def export(source: Path, output: Path) -> None:
    if h5py.is_hdf5(source) and archive.read_header(source).kind in WITH_UBM:
        refuse_existing(output)
        _, tree = archive.read(source)
        kaldi.write_gmm(output, tree["ubm"])
        return
    check_output(output)
    rows = Rows.of(source, None, "features", "factors", "scores")
    name = next(name for name in ("frames", "vectors", "scores") if name in rows.shapes)
    framed = name == "frames"

    def entries() -> Iterator[tuple[str, Array]]:
        for block in rows.blocks():
            yield from zip(block.keys, block.frames() if framed else block.table(name), strict=True)

    if output.suffix.lower() == ".ark":
        kaldi.write_ark(output, entries())
        return
    if name == "scores":
        _, tree = archive.read(rows.archives[0].path)
        columns = list(tree["classes"])
    else:
        columns = [f"v{index + 1}" for index in range(rows.shapes[name][0])]
    _write_csv(output, entries(), columns, framed)


def check_output(path: Path) -> None:
    if path.suffix.lower() not in (".ark", ".csv"):
        raise UserError(f"{path}: the name must end in .ark or .csv")
    refuse_existing(path)
    if path.suffix.lower() == ".ark":
        refuse_existing(path.with_suffix(".scp"))


def _write_csv(path: Path, entries: Iterable[tuple[str, Array]], columns: list[str], framed: bool) -> None:
    leading = ["utterance", "frame"] if framed else ["utterance"]
    with replacing(path) as file:
        file.write(csv_text([[*leading, *columns]]).encode())
        for key, array in entries:
            rows = ([key, index, *frame] for index, frame in enumerate(array)) if framed else [[key, *array]]
            file.write(csv_text(rows).encode())
