import os

# As the command line does, and before numpy loads.
os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1"))

import pytest
from hypothesis import settings

import helpers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("EMOFACTOR_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_outside_corpora(tmp_path_factory):
    """Tests find only the corpora that they are given."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EMOFACTOR_CORPORA", raising=False)
        cache = tmp_path_factory.mktemp("cache")
        patch.setattr("emofactor.corpora.locate.download_cache", lambda: cache)
        yield


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return helpers.Study(tmp_path_factory.mktemp("a study"))


@pytest.fixture
def own_study(tmp_path):
    """One that a test may change."""
    return helpers.Study(tmp_path / "study")
