"""The `emofactor` command."""

import ctypes
import gc
import logging
import os
import sys

import click

from emofactor import __version__
from emofactor.commands import (
    adapt,
    calls,
    compare,
    evaluate,
    export,
    fetch,
    info,
    jobs,
    predict,
    recipe,
    stages,
    validate,
)
from emofactor.commands.printing import INTERRUPTED
from emofactor.util.errors import UserError
from emofactor.util.workers import end_unless

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
STARTING_AFRESH = {"predict", "enroll", "evaluate", "adapt", "compare", "info", "export", "validate"}
ONE_THREAD = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrder,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(__version__, prog_name="emofactor")
def cli() -> None:
    """Speech emotion recognition by factor analysis. Start with: emofactor predict general AUDIO"""


for command in (
    recipe.run,
    compare.compare,
    predict.predict,
    predict.enroll,
    evaluate.evaluate,
    adapt.adapt,
    fetch.fetch,
    info.info,
    export.export,
    recipe.prepare,
    validate.validate,
    jobs.run_jobs,
    *stages.COMMANDS,
    *calls.COMMANDS,
    recipe.root,
    recipe.print_options,
    recipe.begin,
):
    cli.add_command(command)


def _keep_freed_memory() -> None:
    """glibc returns large arrays to the system at once, and the next ones then fault in page by page."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if mallopt:
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 64 << 20)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def main() -> None:
    script = os.environ.get("EMOFACTOR_RUN_PID")
    if script and _is_running(int(script)):
        end_unless(lambda: _is_running(int(script)))  # a stage ends with its run.sh
    _keep_freed_memory()
    gc.set_threshold(500_000)  # imports and plans make many objects and little garbage
    sys.setswitchinterval(2e-4)  # a thread that comes back from a kernel then waits less for one that runs Python
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))  # --nj threads are the only parallelism, so sums never vary
    console = logging.StreamHandler()
    console.setLevel(logging.WARNING)
    console.setFormatter(logging.Formatter("warning: %(message)s"))
    logging.getLogger("emofactor").addHandler(console)
    logging.raiseExceptions = False  # a log on a full disk must not bury the message about the disk
    try:
        status = cli(prog_name="emofactor", standalone_mode=False)
        if status == INTERRUPTED:  # the command has said so, and its threads may be waiting for a pipe
            os._exit(status)
        sys.exit(status)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        keeps_work = STARTING_AFRESH.isdisjoint(sys.argv[1:2])
        kept = "; finished work is kept, and the same command goes on from there" if keeps_work else ""
        click.echo(f"interrupted{kept}", err=True)
        sys.exit(INTERRUPTED)
    except (UserError, OSError) as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(1)
    finally:
        gc.freeze()  # or the interpreter would walk every object once more on its way out
