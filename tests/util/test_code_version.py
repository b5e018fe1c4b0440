"""What a job's fingerprint takes from the source."""

import shutil

import pytest

from emofactor.util import code_version
from emofactor.util.resources import PACKAGE

UBM, CALLS = "emofactor.stages.train_ubm", "emofactor.calls.diarisation"
CODE, COMMENT = "\nEDITED = True\n", '\n# A comment\n"""A docstring."""\n'


@pytest.mark.parametrize(
    ("module", "file", "addition", "changes"),
    [
        (UBM, "stages/train_ubm.py", CODE, True),
        (UBM, "models/gmm.py", CODE, True),
        (UBM, "models/gmm.py", COMMENT, False),
        (UBM, "stages/score.py", CODE, False),
        (UBM, "tables/table.py", CODE, False),
        (UBM, "audio/decode.py", CODE, False),
        (UBM, "backends/gaussian.py", CODE, False),
        (UBM, "run/runner.py", CODE, False),
        (UBM, "commands/stages.py", CODE, False),
        ("emofactor.stages.extract_features", "audio/decode.py", CODE, True),
        (CALLS, "speech/detector.py", CODE, True),
        (CALLS, "speech/detector.py", COMMENT, False),
        (CALLS, "tables/dates.py", CODE, False),
        (CALLS, "calls/distress.py", CODE, False),
    ],
)
def test_only_code_that_a_job_uses_changes_it(tmp_path, monkeypatch, module, file, addition, changes):
    before = code_version.dependencies(module)
    copy = shutil.copytree(PACKAGE, tmp_path / "emofactor", ignore=shutil.ignore_patterns("packaged", "__pycache__"))
    monkeypatch.setattr(code_version, "PACKAGE", copy)
    (copy / file).write_text((copy / file).read_text() + addition)
    assert (code_version.dependencies(module) != before) == changes
