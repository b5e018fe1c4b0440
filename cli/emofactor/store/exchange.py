"""Formats for other tools: Kaldi's binary ark with its scp, and CSV."""

import struct
from collections.abc import Iterable
from pathlib import Path

from emofactor.arrays import Array
from emofactor.errors import UserError
from emofactor.store.atomic import refuse_existing, replacing
from emofactor.text import csv_text


def check_output(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise UserError(f"{path}: the name must end in .ark or .csv")
    refuse_existing(path, path.with_suffix(".scp") if path.suffix.lower() == ".ark" else None)


def write_ark(path: Path, entries: Iterable[tuple[str, Array]]) -> None:
    with replacing(path.with_suffix(".scp")) as index, replacing(path) as ark:
        for key, array in entries:
            ark.write(f"{key} ".encode())
            index.write(f"{key} {path.absolute()}:{ark.tell()}\n".encode())
            sizes = b"".join(struct.pack("<bi", 4, size) for size in array.shape)  # each after its own width
            ark.write(b"\0B" + (b"FM " if array.ndim == 2 else b"FV ") + sizes + array.astype("<f4").tobytes())


def write_csv(path: Path, entries: Iterable[tuple[str, Array]]) -> None:
    with replacing(path) as file:
        for key, array in entries:
            framed = array.ndim == 2
            if not file.tell():
                file.write(
                    csv_text(
                        [["utterance", *["frame"] * framed, *(f"v{i + 1}" for i in range(array.shape[-1]))]]
                    ).encode()
                )
            rows = ([key, index, *frame] for index, frame in enumerate(array)) if framed else [[key, *array]]
            file.write(csv_text(rows).encode())


WRITERS = {".ark": write_ark, ".csv": write_csv}
