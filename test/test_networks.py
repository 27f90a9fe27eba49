"""Whatever is wrong with the weights, the cache or the runtime gives one clear error, or is got round."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest
from live import COMMAND, running_graph
from recordings import table_entries, write_bag
from safetensors.numpy import load_file
from skimage import data

from cortex_vision_ros.networks import features as networks
from cortex_vision_ros.networks.weights import FILE_NAME, V4_SMALL, weights_file

pytestmark = pytest.mark.slow

TABBY_CATS = (281, 282, 285)  # ImageNet classes
FIND = "from cortex_vision_ros.networks.weights import *; print(weights_file(V4_SMALL))"
FETCH = "from cortex_vision_ros.networks import download, weights; download.fetch(weights.V4_SMALL); " + FIND
LOAD = "from cortex_vision_ros.networks.features import *; load_networks()"


@pytest.fixture(scope="module")
def whole():
    return Path(weights_file(V4_SMALL)).read_bytes()


@pytest.fixture
def hub(whole):
    """A hub on this machine that has the pinned commit alone. It stalls half way while `is_flowing` is clear."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            pinned = self.path == f"/{V4_SMALL.repository}/resolve/{V4_SMALL.revision}/{FILE_NAME}"
            self.send_response(200 if pinned else 404)
            self.send_header("X-Repo-Commit", V4_SMALL.revision)
            self.send_header("ETag", V4_SMALL.sha256)
            self.send_header("Content-Length", str(len(whole)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            with suppress(ConnectionError):
                self.wfile.write(whole[: len(whole) // 2])
                server.is_flowing.wait()
                self.wfile.write(whole[len(whole) // 2 :])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        server.is_flowing = threading.Event()
        server.is_flowing.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.is_flowing.set()
        server.shutdown()


def cache_from_main(cache, content, commit=V4_SMALL.revision, linked=True):
    """As a download of `main` leaves it; or if not `linked`, as a copy that follows links does."""
    folder = cache / f"models--{V4_SMALL.repository.replace('/', '--')}"
    file = folder / "snapshots" / commit / FILE_NAME
    blob = folder / "blobs" / V4_SMALL.sha256
    for path in (file.parent, blob.parent, folder / "refs"):
        path.mkdir(parents=True)
    (folder / "refs/main").write_text(commit)
    blob.write_bytes(content)
    if linked:
        file.symlink_to(blob)
    else:
        file.write_bytes(content)
    return file


def environment_for(cache, hub=None, before_on_path=()):
    """With no hub it is offline."""
    environment = os.environ | {
        "HF_HUB_CACHE": str(cache),
        "HF_HUB_OFFLINE": "0" if hub else "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
        "PYTHONPATH": os.pathsep.join([*before_on_path, *sys.path]),
    }
    if hub:
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
    return environment


def last_line(code, cache, hub=None, before_on_path=()):
    """What a fresh process ends by saying: its answer or its exception."""
    environment = environment_for(cache, hub, before_on_path)
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    return (result.stderr if result.returncode else result.stdout).splitlines()[-1]


@pytest.mark.parametrize("commit", [V4_SMALL.revision, "a" * 40])
def test_a_cache_filled_from_main_serves_offline(tmp_path, whole, commit):
    file = cache_from_main(tmp_path, whole, commit)
    assert last_line(FETCH, tmp_path) == str(file)


def test_an_empty_cache_is_filled_from_the_pinned_commit(tmp_path, whole, hub):
    assert Path(last_line(FETCH, tmp_path, hub)).read_bytes() == whole


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize("harm", ["cut short", "zeros at the end"])
def test_damaged_weights_are_named_offline_and_mended_online(tmp_path, whole, hub, harm, linked):
    half = whole[: len(whole) // 2]
    file = cache_from_main(tmp_path, half if harm == "cut short" else half.ljust(len(whole), b"\0"), linked=linked)
    said = last_line(FIND, tmp_path)
    assert "WeightsMissingError" in said
    assert f"half copied in {file}" in said
    assert "cortex-vision prepare" in said
    assert last_line(FETCH, tmp_path, hub) == str(file)
    assert file.read_bytes() == whole


def test_with_no_hub_a_fetch_says_what_to_do(tmp_path):
    assert "could not be downloaded" in last_line(FETCH, tmp_path)


def test_the_library_replay_and_teach_ask_the_hub_for_nothing(tmp_path, hub):
    cache = tmp_path / "cache"
    bag = write_bag(tmp_path / "in", table_entries(1))
    recognise = "import cortex_vision_ros as c, scenes; c.Recogniser(vocabulary=True).recognise(scenes.table()[0])"
    for words in (
        [sys.executable, "-c", "import cortex_vision_ros as c; c.Pipeline(None)"],
        [sys.executable, "-c", recognise],
        [sys.executable, "-c", LOAD],
        [*COMMAND, "replay", bag, "--out", tmp_path / "out"],
        [*COMMAND, "teach", "crate", "--from", bag, "--gallery", tmp_path / "gallery.db"],
    ):
        said = subprocess.run(words, env=environment_for(cache, hub), capture_output=True, text=True).stderr
        assert "is not cached: run `cortex-vision prepare`" in said
    assert hub.asked == [] and not cache.exists()


def test_nor_do_the_nodes(ros, tmp_path, hub, monkeypatch):
    for name, value in environment_for(tmp_path, hub).items():
        monkeypatch.setenv(name, value)
    with running_graph(ros, ["categorisation"]) as robot:
        robot.wait(lambda: "is not cached" in robot.said["categorisation"])
    assert hub.asked == []


def partial_files(cache):
    return set(cache.rglob("*.incomplete"))


def stalled_fetch(cache, hub):
    """A process, once it has begun to write."""
    hub.is_flowing.clear()
    before = partial_files(cache)
    child = subprocess.Popen([sys.executable, "-c", FETCH], env=environment_for(cache, hub))
    while child.poll() is None and not partial_files(cache) - before:
        time.sleep(0.05)
    return child


def test_killed_downloads_leave_one_partial_file_and_a_finished_one_none(tmp_path, whole, hub):
    for _ in range(3):
        with stalled_fetch(tmp_path, hub) as child:
            child.kill()
        assert len(partial_files(tmp_path)) == 1
    hub.is_flowing.set()
    assert Path(last_line(FETCH, tmp_path, hub)).read_bytes() == whole
    assert not partial_files(tmp_path)


def test_a_second_fetch_lets_one_that_is_under_way_finish(tmp_path, whole, hub):
    first = stalled_fetch(tmp_path, hub)
    threading.Timer(5, hub.is_flowing.set).start()
    assert Path(last_line(FETCH, tmp_path, hub)).read_bytes() == whole
    assert first.wait() == 0


def test_a_cache_that_cannot_be_written_is_named(tmp_path, hub):
    (tmp_path / "file").touch()  # a read-only folder would not stop root
    said = last_line(FETCH, tmp_path / "file/cache", hub)
    assert "WeightsMissingError" in said
    assert f"{tmp_path}/file/cache" in said
    assert "set HF_HOME" in said


@pytest.mark.parametrize("failure", ["OSError('libm.so.6: cannot open')", "AttributeError('_C')", "ImportError()"])
def test_a_broken_onnx_runtime_is_named(tmp_path, failure):
    (tmp_path / "onnxruntime.py").write_text(f"raise {failure}")
    said = last_line(LOAD, tmp_path, before_on_path=[str(tmp_path)])
    assert f"WeightsMissingError: ONNX Runtime is missing or broken ({failure.partition('(')[0]}" in said
    assert "make install" in said


def classes_of_a_cat():
    """By each network's own ImageNet classifier, which tells whether its features are right."""
    cat = cv2.resize(data.chelsea()[..., ::-1], (224, 224))[None]
    heads = [load_file(weights_file(weights)) for weights in networks.NETWORKS]
    return [
        (features @ head["classifier.weight"].T + head["classifier.bias"]).argmax()
        for head, features in zip(heads, networks.run_networks(cat), strict=True)
    ]


def test_each_network_sees_a_tabby_cat():
    assert [seen in TABBY_CATS for seen in classes_of_a_cat()] == [True] * 2


def test_the_package_never_imports_torch():
    sources = Path(networks.__file__).parents[1].rglob("*.py")
    assert not [path for path in sources if re.search(r"(import|from) \S*torch", path.read_text())]
