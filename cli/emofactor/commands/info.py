"""`info`: what an archive holds."""

import json
from pathlib import Path

import click

from emofactor.commands.printing import print_result
from emofactor.util.resources import model_file

MAX_SHOWN_TEXTS = 12


@click.command()
@click.argument("name", metavar="ARCHIVE")
def info(name: str) -> None:
    """Describe any archive, model or profile. For a packaged model, such as general, print its card."""
    import h5py

    from emofactor.corpora.credits import credits_of
    from emofactor.store import archive, hdf5
    from emofactor.system import settings

    path = model_file(name)

    def describe(name: str, node: h5py.Group | h5py.Dataset) -> None:
        if not isinstance(node, h5py.Dataset):
            return
        is_text = h5py.check_string_dtype(node.dtype)
        line = f"  {name}: {'text' if is_text else node.dtype} {node.shape}"
        most_shown = MAX_SHOWN_TEXTS if is_text else 1
        if node.size <= most_shown:
            line += f" = {hdf5.values(node)}".replace("\n", "")
        details.append(line)

    with archive.opened(path) as file:
        header = archive.header_of(file)
        writer = file.attrs.get("written_by", "?")
        summary = [
            f"{path}: {header.description}",
            f"kind: {header.kind}",
            f"format version: {file.attrs['format_version']} (written by emofactor {writer})",
            f"fingerprint: {header.fingerprint}",
        ]
        if changed := header.settings.get("changed_settings"):
            summary.append(f"settings that differ from the defaults: {'; '.join(changed)}")
        if credits := credits_of(header.settings, settings.load()):
            summary += ["credits and licences of its data:", *(f"  {line}" for line in credits)]
        shown = {name: value for name, value in header.settings.items() if name != "credits"}
        details = [
            "settings:",
            *(f"  {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in shown.items()),
            "arrays:",
        ]
        file.visititems(describe)
    if path != Path(name):  # a packaged model, which has a card
        details = ["", path.with_suffix(".md").read_text(encoding="utf-8").rstrip()]
    # Printed after the file is closed, or the error of a closed pipe would be reported as damage to the file.
    print_result("\n".join(summary + details) + "\n")
