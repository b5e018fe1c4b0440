"""`compare`: the results of several work directories, side by side."""

from pathlib import Path

import click

from emofactor.commands.common import FOLDER
from emofactor.commands.printing import print_result
from emofactor.store.workdir import WorkDir


@click.command()
@click.argument(
    "folders", nargs=-1, metavar="WORK WORK...", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--measure", type=click.Choice(["accuracy", "uar"]), default="accuracy", help="uar is mean recall.")
@click.option("--output", type=FOLDER, default="work/compare", help="The folder for the page, tables and curves.")
def compare(folders: tuple[Path, ...], measure: str, output: Path) -> None:
    """Compare finished runs: the settings that differ, each row, and paired differences from the first run.

    Runs that differ only in --seed are shown as their mean and spread. Where one number varies, it draws a curve.
    """
    from emofactor.report import runs
    from emofactor.report.comparison import PAGE, Comparison

    target = WorkDir(output)
    if target.recall("experiment"):
        raise click.UsageError(f"{output} is the work directory of a run; choose another --output")
    named = [folder for folder in folders if folder.resolve() != target.root]  # as work/* would name it
    if len(named) < 2:
        raise click.UsageError("give two or more work directories")
    comparison = Comparison(runs.read(named), measure)
    print_result("\n".join(table.markdown() for table in comparison.tables()))
    target.lock()
    comparison.write(target)
    click.echo(f"The page{', with the curves,' if comparison.swept else ''} is {target.root / PAGE}", err=True)
