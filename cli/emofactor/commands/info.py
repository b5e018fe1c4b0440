"""`info`: what an archive holds."""

import json
from pathlib import Path

import click

from emofactor.commands.common import FILE

MAX_SHOWN = 12


@click.command()
@click.argument("path", metavar="ARCHIVE", type=FILE)
def info(path: Path) -> None:
    """Describe any archive, model or profile."""
    import h5py

    from emofactor.store import archive

    def describe(name: str, node: h5py.Group | h5py.Dataset) -> None:
        if isinstance(node, h5py.Dataset):
            text = h5py.check_string_dtype(node.dtype)
            shown = (
                f" = {archive.values(node)}" if node.size <= (MAX_SHOWN if text else 1) and not node.external else ""
            )
            click.echo(f"  {name}: {'text' if text else node.dtype} {node.shape}{shown}".replace("\n", ""))

    with archive.opened(path) as file:
        header = archive.header_of(file)
        click.echo(f"{path}: {header.description}")
        click.echo(f"kind: {header.kind}")
        click.echo(f"format version: {file.attrs['format_version']} (written by emofactor {file.attrs['written_by']})")
        click.echo(f"fingerprint: {header.fingerprint}")
        click.echo("settings:")
        for name, value in header.settings.items():
            click.echo(f"  {name}: {json.dumps(value, ensure_ascii=False)}")
        click.echo("arrays:")
        file.visititems(describe)
