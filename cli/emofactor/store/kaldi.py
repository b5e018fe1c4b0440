"""Kaldi's formats: ark and scp tables of vectors or matrices, and the text form of a diagonal GMM."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from emofactor.store import kaldi_compressed
from emofactor.store.atomic import replacing, write_bytes
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError
from emofactor.util.text import read_text

SUFFIXES = (".ark", ".scp")
BINARY_MARK = b"\0B"
# An entry's token is F (float) or D (double), then V (vector) or M (matrix).
BINARY_TOKENS = (b"FV", b"DV", b"FM", b"DM")
# FILE, or FILE:OFFSET; then perhaps [ROWS] or [ROWS,COLUMNS].
PLACE = re.compile(r"(?P<file>.+?)(:(?P<offset>[0-9]+))?(\[(?P<ranges>[0-9:, ]+)\])?")
ROWS_PAST_END = 3  # Kaldi allows a range this much, since times are rounded to frames


def write_ark(path: Path, entries: Iterable[tuple[str, Array]]) -> None:
    with replacing(path.with_suffix(".scp")) as index, replacing(path) as ark:
        for key, array in entries:
            ark.write(f"{key} ".encode())
            index.write(f"{key} {path.absolute()}:{ark.tell()}\n".encode())
            ark.write(BINARY_MARK)
            ark.write(b"FM " if array.ndim == 2 else b"FV ")
            for size in array.shape:
                ark.write(struct.pack("<bi", 4, size))  # Kaldi writes an integer's width in bytes before it
            ark.write(array.astype("<f4").tobytes())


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
        parts = PLACE.fullmatch(place)
        if not parts or place.endswith("|"):
            raise ValueError(f"'{place}' is not FILE:OFFSET")
        name = parts["file"]
        with open(name if os.path.exists(name) else path.parent / name, "rb") as ark:
            ark.seek(int(parts["offset"] or 0))
            array = _array(ark)
        try:
            yield key, _within(array, parts["ranges"]) if parts["ranges"] else array
        except ValueError as error:
            size = " by ".join(map(str, array.shape))
            raise UserError(f"{path}: '{key}' has the range [{parts['ranges']}], but its size is {size}") from error


def _within(array: Array, ranges: str) -> Array:
    """FIRST:LAST for the rows, then for the columns. LAST is included, and ':' alone is all."""
    written = [text.strip() for text in ranges.split(",")]
    if len(written) > array.ndim:
        raise ValueError(ranges)
    slices = []
    for text, size, spare in zip(written, array.shape, (ROWS_PAST_END, 0), strict=False):
        first, last = (0, size - 1) if text == ":" else map(int, text.split(":"))
        if first > min(last, size - 1) or last >= size + spare:
            raise ValueError(ranges)
        slices.append(slice(first, last + 1))
    return array[tuple(slices)].copy()


def _array(ark: BinaryIO) -> Array:
    start = ark.read(len(BINARY_MARK))
    return _binary_array(ark) if start == BINARY_MARK else _text_array(ark, start)


def _text_array(ark: BinaryIO, text: bytes) -> Array:
    """`text` is what has been read of the entry so far."""
    while b"]" not in text:
        line = ark.readline()
        if not line:
            break
        text += line
    inside = text[text.index(b"[") + 1 : text.index(b"]")]
    if b"\n" not in inside:
        return np.array(inside.split(), np.float32)
    return np.array([row.split() for row in inside.strip().splitlines()], np.float32)


def _binary_array(ark: BinaryIO) -> Array:
    token = ark.read(3)
    if not token.endswith(b" "):
        token += ark.read(1)
    token = token.removesuffix(b" ")
    file_size = os.fstat(ark.fileno()).st_size
    if token in kaldi_compressed.TOKENS:
        return kaldi_compressed.read(ark, token, file_size)
    if token not in BINARY_TOKENS:
        raise ValueError("an entry is of another type")
    dtype = np.dtype("<f4" if token.startswith(b"F") else "<f8")
    axes = 2 if token.endswith(b"M") else 1
    shape = struct.unpack("<" + "xi" * axes, ark.read(5 * axes))
    size = dtype.itemsize * int(np.prod(shape))
    if not 0 < size <= file_size:
        raise ValueError(f"an entry has the size {shape}")
    return np.frombuffer(ark.read(size), dtype).reshape(shape).astype(np.float32)


def write_gmm(path: Path, ubm: Tree) -> None:
    """As gmm-global-copy --binary=false writes it."""

    def text(array: Array) -> str:
        rows = "\n  ".join(" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(array))
        return f" [\n  {rows} ]\n" if array.ndim == 2 else f" [ {rows} ]\n"

    weights = ubm["weights"]
    means = ubm["means"]
    variances = ubm["variances"]
    constants = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    parts = {"GCONSTS": constants, "WEIGHTS": weights, "MEANS_INVVARS": means / variances, "INV_VARS": 1 / variances}
    body = "".join(f"<{name}> {text(array)}" for name, array in parts.items())
    write_bytes(path, f"<DiagGMM> \n{body}</DiagGMM> \n".encode())
