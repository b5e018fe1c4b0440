"""What the stage commands share: options, the lock, the log, and failures that name it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from emofactor.store.workdir import WorkDir
from emofactor.util.cores import CORES
from emofactor.util.errors import UserError

FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

work_option = click.option("--work", type=FOLDER, required=True, envvar="EMOFACTOR_WORK", help="The work directory.")
nj_option = click.option(
    "--nj", type=click.IntRange(1, 1024), default=CORES, envvar="EMOFACTOR_NJ", help="Cores to use."
)
cluster_option = click.option(
    "--cluster",
    metavar="FILE_OR_ADDRESS",
    envvar="EMOFACTOR_CLUSTER",
    help="A Dask scheduler's address, or a YAML file for Slurm, SGE or PBS.",
)
pipes_option = click.option("--allow-pipes", is_flag=True, help="Run the commands in a wav.scp.")
config_option = click.option("--config", type=FILE, help="YAML settings, laid over those in conf/.")

log = logging.getLogger("emofactor")


@contextmanager
def stage(command: str, folder: Path, new: bool = False) -> Iterator[WorkDir]:
    """Lock the work directory, and keep the command's log there. Unless it is `new`, it must have been prepared."""
    work = WorkDir(folder)
    if not new:
        work.require_prepared()
    work.lock()
    path = work.log_path(command)
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    logging.getLogger("py.warnings").addHandler(handler)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    log.info("emofactor %s", command)
    try:
        yield work
    except (UserError, OSError) as error:
        log.info("failed: %s", error)
        raise UserError(f"{error}\n{command} failed; its log is {path}") from error
    except Exception as error:
        log.info("failed", exc_info=True)
        cause = "out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        raise UserError(f"{cause}\n{command} failed; the details are in its log, {path}") from error
    finally:
        log.removeHandler(handler)
        logging.getLogger("py.warnings").removeHandler(handler)
        with suppress(OSError):
            handler.close()


def tell_up_to_date(command: str) -> None:
    log.info("nothing has changed")
    click.echo(f"{command:<22} up to date", err=True)
