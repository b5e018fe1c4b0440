"""The time of a whole recipe, and of a rerun: recipe.py [COMMIT]. With a commit, also that commit's time."""

import shlex
import sys
import tempfile
import tomllib
from pathlib import Path

from measure import OUT, Cost, corpus, shell

ROOT = Path(__file__).resolve().parents[1]


def emodb(checkout: Path, work: Path) -> Cost:
    settings = {"PYTHONPATH": checkout / "cli", "EMOFACTOR_PYTHON": sys.executable}
    settings["EMOFACTOR_CORPORA"] = corpus("librispeech").parent
    options = ["--systems", "ef-gb,light,encoder", "--corpus", corpus("emodb"), "--work", work]
    words = ["env", *(f"{name}={value}" for name, value in settings.items()), checkout / "recipes/emodb/run.sh"]
    return shell(shlex.join(map(str, words + options)), work.parent)


def check_out(commit: str, folder: Path) -> Path:
    """Unpack a commit below `folder`, and install what it depends on."""
    shell(f"{shlex.join(['git', '-C', str(ROOT), 'archive', '--prefix=other/', commit])} | tar -x", folder)
    needed = tomllib.loads((folder / "other/pyproject.toml").read_text())["project"]["dependencies"]
    shell(shlex.join([sys.executable, "-m", "pip", "install", *needed]), folder)
    return folder / "other"


def main(folder: Path, commit: str | None) -> None:
    ours = emodb(ROOT, folder / "work")
    print(f"first    {ours}", flush=True)
    print(f"again    {emodb(ROOT, folder / 'work')}", flush=True)
    if commit:
        other = emodb(check_out(commit, folder), folder / "other-work")
        print(f"{commit:<8} {other}")
        print(f"the recipe takes {ours.wall / other.wall:.2f} of that commit's time")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        main(Path(scratch), sys.argv[1] if sys.argv[1:] else None)
