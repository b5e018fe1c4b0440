"""`info`: what an archive holds."""

import json
from pathlib import Path

import click

from emofactor.commands.printing import print_result
from emofactor.util.resources import model_file

MAX_SHOWN = 12


@click.command()
@click.argument("name", metavar="ARCHIVE")
def info(name: str) -> None:
    """Describe any archive, model or profile. For the packaged model, general, print its card."""
    import h5py

    from emofactor.store import archive

    path = model_file(name)

    def describe(name: str, node: h5py.Group | h5py.Dataset) -> None:
        if isinstance(node, h5py.Dataset):
            text = h5py.check_string_dtype(node.dtype)
            shown = node.size <= (MAX_SHOWN if text else 1) and not node.external
            line = f"  {name}: {'text' if text else node.dtype} {node.shape}"
            lines.append(f"{line} = {archive.values(node)}".replace("\n", "") if shown else line)

    with archive.opened(path) as file:
        header = archive.header_of(file)
        version, writer = file.attrs["format_version"], file.attrs.get("written_by", "?")
        lines = [
            f"{path}: {header.description}",
            f"kind: {header.kind}",
            f"format version: {version} (written by emofactor {writer})",
            f"fingerprint: {header.fingerprint}",
            "settings:",
            *(f"  {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in header.settings.items()),
            "arrays:",
        ]
        file.visititems(describe)
    if path != Path(name):
        lines = [*lines[:4], "", path.with_suffix(".md").read_text(encoding="utf-8").rstrip()]
    print_result("\n".join(lines) + "\n")  # not while the file is open: a closed pipe would pass for its damage
