"""The credits of the packaged files' data."""

import pytest

from emofactor.corpora.credits import credits_of
from emofactor.stages import train_eigenvoices
from emofactor.stages.job import Job
from emofactor.store import archive
from emofactor.system import settings
from emofactor.util.resources import PACKAGE, PACKAGED_BACKGROUND
from helpers import ROOT, here

OWED = {
    "background": ["Panayotov", "CC BY 4.0"],
    "voices": ["Burkhardt", "Cao", "Das", "Ardila", "Panayotov", "Contains information from CREMA-D"],
    "general": [
        *("Burkhardt", "Cao", "Das", "Ardila", "Carletta", "Piczak", "Contains information from CREMA-D"),
        *("Gridspace and Stanford 2020, Apache 2.0", "https://www.apache.org/licenses/LICENSE-2.0"),
    ],
}


@pytest.mark.parametrize("path", sorted((PACKAGE / "packaged").glob("*.h5")), ids=lambda path: path.name)
def test_info_and_the_notice_credit_the_data_of_each_packaged_file(path, capsys):
    (owed,) = (words for name, words in OWED.items() if path.name.startswith(name))
    here("info", path)
    shown = capsys.readouterr().out
    assert [word for word in owed if word not in shown] == []
    (section,) = (part for part in (ROOT / "NOTICE").read_text().split("\n\n") if path.name in part.split())
    assert [
        line for line in credits_of(archive.read_header(path).settings, settings.load()) if line not in section
    ] == []


@pytest.mark.parametrize("folder", ["LibriSpeech", "our speech"])
def test_a_background_of_librispeech_is_made_with_the_credits_of_the_packaged_one(folder, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a-1 {tmp_path / folder}/a/1.flac\n")
    (tmp_path / "utt2spk").write_text("a-1 a\n")
    job = Job("train-eigenvoices", (), tmp_path / "eigenvoices.h5", {"data": tmp_path})
    packaged = archive.read_header(PACKAGED_BACKGROUND).settings["credits"]
    assert train_eigenvoices.facts(job)["credits"] == (packaged if folder == "LibriSpeech" else [])
