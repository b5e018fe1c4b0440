"""Kaldi's formats: ark and scp tables of vectors or matrices, and the text form of a diagonal GMM."""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from emofactor.store.atomic import replacing, write_bytes
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError
from emofactor.util.text import read_text

SUFFIXES = (".ark", ".scp")
BINARY_TYPES = {b"FV ": ("<f4", 1), b"DV ": ("<f8", 1), b"FM ": ("<f4", 2), b"DM ": ("<f8", 2)}


def write_ark(path: Path, entries: Iterable[tuple[str, Array]]) -> None:
    with replacing(path.with_suffix(".scp")) as index, replacing(path) as ark:
        for key, array in entries:
            ark.write(f"{key} ".encode())
            index.write(f"{key} {path.absolute()}:{ark.tell()}\n".encode())
            sizes = b"".join(struct.pack("<bi", 4, size) for size in array.shape)  # each after its own width
            ark.write(b"\0B" + (b"FM " if array.ndim == 2 else b"FV ") + sizes + array.astype("<f4").tobytes())


def read_table(path: Path) -> list[tuple[str, Array]]:
    """An ark, binary or text, or an scp that points into arks."""
    try:
        return list(_from_scp(path) if path.suffix.lower() == ".scp" else _from_ark(path))
    except (ValueError, struct.error) as error:
        raise UserError(f"{path} is cut short, or is no Kaldi table of vectors or matrices ({error})") from error


def _from_ark(path: Path) -> Iterator[tuple[str, Array]]:
    with path.open("rb") as ark:
        key = b""
        while character := ark.read(1):
            if not character.isspace():
                key += character
            elif key:
                yield key.decode(), _array(ark)
                key = b""
        if key:
            raise ValueError("it ends in a key")


def _from_scp(path: Path) -> Iterator[tuple[str, Array]]:
    for line in filter(str.strip, read_text(path).split("\n")):
        key, place = line.strip().split(maxsplit=1)
        name, _, offset = place.rpartition(":")
        if not offset.isdigit():
            raise ValueError(f"'{place}' is not FILE:OFFSET")
        with open(name if os.path.exists(name) else path.parent / name, "rb") as ark:
            ark.seek(int(offset))
            yield key, _array(ark)


def _array(ark: BinaryIO) -> Array:
    if (start := ark.read(2)) != b"\0B":
        text = start
        while b"]" not in text and (line := ark.readline()):
            text += line
        inside = text[text.index(b"[") + 1 : text.index(b"]")]
        rows = [row.split() for row in inside.strip().splitlines()]
        return np.array(rows if b"\n" in inside else rows[0], np.float32)
    if (token := ark.read(3)) not in BINARY_TYPES:
        raise ValueError("if it is compressed, pass it through copy-feats first")
    dtype, axes = BINARY_TYPES[token]
    shape = struct.unpack("<" + "xi" * axes, ark.read(5 * axes))
    if not 0 < (size := np.dtype(dtype).itemsize * int(np.prod(shape))) <= os.fstat(ark.fileno()).st_size:
        raise ValueError(f"an entry has the size {shape}")
    return np.frombuffer(ark.read(size), dtype).reshape(shape).astype(np.float32)


def write_gmm(path: Path, ubm: Tree) -> None:
    """As gmm-global-copy --binary=false writes it."""

    def text(array: Array) -> str:
        rows = "\n  ".join(" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(array))
        return f" [\n  {rows} ]\n" if array.ndim == 2 else f" [ {rows} ]\n"

    weights, means, variances = ubm["weights"], ubm["means"], ubm["variances"]
    constants = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    parts = {"GCONSTS": constants, "WEIGHTS": weights, "MEANS_INVVARS": means / variances, "INV_VARS": 1 / variances}
    body = "".join(f"<{name}> {text(array)}" for name, array in parts.items())
    write_bytes(path, f"<DiagGMM> \n{body}</DiagGMM> \n".encode())
