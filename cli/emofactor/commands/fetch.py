"""`fetch`."""

import os
import shlex
from pathlib import Path

import click

from emofactor.util.resources import weights_folder


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--large", is_flag=True, help="Also the encoder of general-large, which is a download of 1.6 GB.")
def fetch(folder: Path | None, large: bool) -> None:
    """Download the pretrained networks, for a machine without a network.

    They are the speech detector and the default encoder. They go to FOLDER, or to where this machine keeps them.
    Files that are already there are checked, and fetched again if they are damaged.
    """
    from emofactor.features import encoder_weights
    from emofactor.features.encoder_source import LARGE
    from emofactor.speech import segmentation

    if folder:
        os.environ["EMOFACTOR_WEIGHTS"] = str(folder)
    click.echo(f"speech detector: {segmentation.fetch()}")
    click.echo(f"encoder: {encoder_weights.fetch()}")
    if large:
        click.echo(f"large encoder: {encoder_weights.fetch(LARGE)}")
    click.echo("Copy this folder to the machine without a network, and give its path there:")
    click.echo(f"  export EMOFACTOR_WEIGHTS={shlex.quote(str(weights_folder().resolve()))}")
