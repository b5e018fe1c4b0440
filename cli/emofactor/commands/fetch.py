"""`fetch`."""

import os
import shlex
from pathlib import Path

import click

from emofactor.util.resources import weights_folder


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--large", is_flag=True, help="Also the encoder of general-large, which is a download of 1.6 GB.")
@click.option("--gpu", is_flag=True, help="Also each encoder's file for a GPU. A machine that has one gets it anyway.")
def fetch(folder: Path | None, large: bool, gpu: bool) -> None:
    """Download the pretrained networks, for a machine without a network.

    They are the speech detector and the default encoder. They go to FOLDER, or to where this machine keeps them.
    Files that are already there are checked, and fetched again if they are damaged.
    """
    from emofactor.features import encoder_weights
    from emofactor.features.encoder_source import LARGE, SMALL
    from emofactor.speech import segmentation
    from emofactor.util.networks import has_cuda

    if folder:
        os.environ["EMOFACTOR_WEIGHTS"] = str(folder)
    click.echo(f"speech detector: {segmentation.fetch()}")
    encoders = {"encoder": SMALL, "large encoder": LARGE} if large else {"encoder": SMALL}
    for name, encoder in encoders.items():
        click.echo(f"{name}: {encoder_weights.fetch(encoder)}")
        if gpu or has_cuda():
            click.echo(f"{name} for a GPU: {encoder_weights.fetch(encoder, quantised=False)}")
    click.echo("Copy this folder to the machine without a network, and give its path there:")
    click.echo(f"  export EMOFACTOR_WEIGHTS={shlex.quote(str(weights_folder().resolve()))}")
