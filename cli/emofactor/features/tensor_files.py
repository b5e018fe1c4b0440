"""Reading an encoder's tensors one at a time from its safetensors files, which may be on the hub."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from emofactor.features.encoder_source import damage_advice, weight_files
from emofactor.store.hub import ReadRange
from emofactor.store.weights import weights_digest
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import fingerprint

LENGTH_BYTES = 8  # a file starts with the length of its JSON header
MAX_HEADER_BYTES = 10**8  # the format's limit
FLOAT_TYPES = {"F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class StoredTensor:
    read_range: ReadRange
    start: int
    size: int
    dtype: str
    shape: list[int]

    def read(self) -> bytes:
        return self.read_range(self.start, self.size)

    def decode(self, content: bytes) -> Array:
        if self.dtype == "BF16":  # the upper half of a float32
            values = (np.frombuffer(content, "<u2").astype(np.uint32) << 16).view(np.float32)
        else:
            values = np.frombuffer(content, FLOAT_TYPES[self.dtype]).astype(np.float32)
        return values.reshape(self.shape)


@contextmanager
def open_tensors(
    model: str, revision: str, rename: Callable[[str], str | None], known_digest: str = ""
) -> Iterator[Callable[[str], Array]]:
    """Yields a function that reads a tensor as float32, and shows the progress.

    `rename` gives the name by which a stored tensor is asked for, or None if it is not needed. On leaving the block,
    the tensors that were read are checked against `known_digest`, if there is one.
    """
    digests = {}
    with weight_files(model, revision) as files:
        try:
            tensors = {name: tensor for file in files for name, tensor in _stored_tensors(file, rename).items()}
            total = sum(tensor.size for tensor in tensors.values())
            print(f"Fetching the encoder {model}, once: {total / 1e6:,.0f} MB", file=sys.stderr, flush=True)
            with tqdm(disable=None, total=total, unit="B", unit_scale=True) as bar:

                def read(name: str) -> Array:
                    content = tensors[name].read()
                    digests[name] = weights_digest(content)
                    bar.update(len(content))
                    return tensors[name].decode(content)

                yield read
        except KeyError as error:
            raise UserError(f"the encoder '{model}' cannot be loaded: it lacks {error}") from error
        except ValueError as error:
            raise UserError(
                f"the weights of the encoder '{model}' are damaged or cut short. {damage_advice(model, revision)}"
            ) from error
        if known_digest and fingerprint(digests) != known_digest:
            raise UserError(
                f"the weights of the encoder '{model}' are damaged: their digest is {fingerprint(digests)},"
                f" not {known_digest}. {damage_advice(model, revision)}"
            )


def _stored_tensors(read_range: ReadRange, rename: Callable[[str], str | None]) -> dict[str, StoredTensor]:
    """From a file's header. The format's own library cannot read a part of a remote file."""
    header_bytes = int.from_bytes(read_range(0, LENGTH_BYTES), "little")
    if header_bytes > MAX_HEADER_BYTES:
        raise ValueError("not a safetensors header")
    tensors = {}
    for stored_name, entry in json.loads(read_range(LENGTH_BYTES, header_bytes)).items():
        name = rename(stored_name)
        if name:
            start, end = entry["data_offsets"]
            tensors[name] = StoredTensor(
                read_range, LENGTH_BYTES + header_bytes + start, end - start, entry["dtype"], entry["shape"]
            )
    return tensors
