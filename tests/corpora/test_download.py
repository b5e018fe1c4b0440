"""The real download code, against a server on loopback."""

import hashlib
import io
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from emofactor import UserError
from emofactor.corpora import locate
from helpers import SMALL, plan_of, say, write_config


class Choosy(SimpleHTTPRequestHandler):
    """Like Zenodo, it refuses the default User-Agent of requests."""

    def do_GET(self):
        return super().do_GET() if self.headers["User-Agent"].startswith("emofactor/") else self.send_error(403)


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Serves a zip file of these members, and prepares the emodb recipe from it."""
    monkeypatch.setattr(locate, "download_cache", lambda: tmp_path / "cache")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Choosy, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def run(extra=(), **changes):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as bundle:
            for speaker in (3, 8):
                for letter, emotion in [("W", "angry"), ("T", "sad")]:
                    bundle.write(say(tmp_path / "a.wav", speaker, emotion, 0), f"emodb/wav/0{speaker}a01{letter}a.wav")
            for name in extra:
                bundle.writestr(name, "x")
        (tmp_path / "emodb.zip").write_bytes(content.getvalue())
        source = {
            "url": f"http://127.0.0.1:{server.server_port}/{changes.pop('name', 'emodb.zip')}",
            "bytes": content.tell(),
        }
        source |= {"md5": hashlib.md5(content.getvalue()).hexdigest()} | changes
        config = write_config(tmp_path / "c.yaml", SMALL, {"corpora": {"emodb": source}})
        return plan_of("emodb", tmp_path / "work", config, systems=["ivector-gb"], tasks=["emodb7"])

    yield run
    server.shutdown()
    server.server_close()


def test_a_corpus_is_downloaded_once_and_a_damaged_copy_is_called_so(fetch):
    corpus = fetch().corpora["emodb"]
    assert corpus.utterances.column("emotion") == ["sad", "angry"] * 2
    assert "not the published EMO-DB: it has 4 recordings, not 535" in corpus.notes[0]
    assert len(fetch(name="no-longer-there.zip").corpora["emodb"].utterances) == 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"md5": "0" * 32}, "checksum"),
        ({"md5": "", "bytes": 5}, "not the published 5"),
        ({"name": "gone.zip"}, "HTTP 404"),
        ({"extra": ["../../../escaped"]}, "points outside"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(fetch, tmp_path, changes, cause):
    with pytest.raises(UserError, match=rf"(?s){cause}.*EMOFACTOR_CORPORA.*cache/emodb"):
        fetch(**changes)
    assert not list((tmp_path / "cache").iterdir())
    assert not list(tmp_path.rglob("escaped"))
