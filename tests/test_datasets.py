import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from pcutools.data import _downloads, datasets

NAME = "formats/tracker_balltoss.txt"
CONTENT = b"t\tx\ty\n0\t1\t2\n1\t3\t4\n"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serve a stand-in for the ball toss on this computer, and cache it in a scratch folder."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            self.send_response(200 if self.server.content else 404)
            self.end_headers()
            self.wfile.write(self.server.content)

    stand_in = _downloads.RECORDINGS[NAME]._replace(sha256=hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setitem(_downloads.RECORDINGS, NAME, stand_in)
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path / "cache")
    monkeypatch.delenv("PCUTOOLS_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as local:
        local.paths, local.content = [], CONTENT
        monkeypatch.setattr(_downloads, "HOST", f"http://127.0.0.1:{local.server_port}")
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield local
        local.shutdown()


def test_lynx_hare():
    data = datasets.lynx_hare()
    assert data.names == ("hare", "lynx")
    assert data.times[0].tolist() == list(range(1900, 1921))
    assert data.values[0][[0, -1]].tolist() == [[30, 4], [24.7, 8.6]]


def test_a_recording_is_downloaded_once_from_its_commit(server):
    for _ in range(2):
        assert datasets.ball_toss().values[0].tolist() == [[1, 2], [3, 4]]
    assert server.paths == [f"/BMClab/BMC/{_downloads.RECORDINGS[NAME].commit}/data/balltoss.txt"]


def test_a_changed_download_is_refused_and_not_kept(server, tmp_path):
    server.content += b"2\t5\t6\n"
    with pytest.raises(ValueError, match="SHA256"):
        datasets.ball_toss()
    assert not list(tmp_path.rglob("*.txt"))


def test_a_failed_download_says_how_to_work_offline(server):
    server.content = b""
    with pytest.raises(OSError, match=r"Could not download.*set PCUTOOLS_DATA"):
        datasets.ball_toss()


def test_a_local_folder_replaces_the_download(server, monkeypatch, tmp_path):
    monkeypatch.setenv("PCUTOOLS_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="unset PCUTOOLS_DATA"):
        datasets.ball_toss()
    (tmp_path / "formats").mkdir()
    (tmp_path / NAME).write_bytes(CONTENT[:-3])
    with pytest.raises(ValueError, match="differs from the published file"):
        datasets.ball_toss()
    (tmp_path / NAME).write_bytes(CONTENT)
    assert len(datasets.ball_toss()) == 2
    assert server.paths == []


def test_an_unknown_walk_lists_the_others():
    with pytest.raises(ValueError, match="Choose from 'jacket', 'hand'"):
        datasets.walking("hat")
