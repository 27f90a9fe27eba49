import signal
import sqlite3
import subprocess
import sys
import unicodedata

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import table

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.views import ObjectView

VIEW = ObjectView.checked(table()[0], table()[3] == 1, table()[2])
TEACHER = """
import resource, signal, sys, numpy as np
from cortex_vision_ros.teaching.gallery import Gallery, ObjectView
pictures = np.random.default_rng(0).integers(0, 256, (int(sys.argv[3]), 200, 200, 3), np.uint8)
views = list(map(ObjectView.checked, pictures))
if len(sys.argv) > 5:  # past this size a write fails, or kills the process
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[6]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[5]),) * 2)
for k in range(int(sys.argv[4])):
    Gallery(sys.argv[1]).teach(f"{sys.argv[2]}{k}", views)
"""


def teacher(*arguments):
    return subprocess.Popen([sys.executable, "-c", TEACHER, *map(str, arguments)], stderr=subprocess.PIPE, text=True)


def counts(gallery):
    return {name: len(views) for name, views in gallery.views("object").items()}


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.teach("old", [VIEW])
    return gallery


def test_views_come_back_whole(gallery):
    (view,) = Gallery(gallery.path).views("object")["old"]
    assert np.array_equal(view.image, VIEW.image) and np.array_equal(view.mask, VIEW.mask)
    assert np.allclose(view.depth, VIEW.depth, atol=0.00051)


@given(
    st.one_of(
        st.sampled_from(["../../x", "'; DROP TABLE views; --", "<b>", "кружка", "杯", "كوب", "007"]),
        st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20),
    )
)
def test_any_name_is_only_text(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("names")
    Gallery(folder / "g").teach(name, [VIEW])
    assert counts(Gallery(folder / "g")) == {unicodedata.normalize("NFC", name): 1} and [
        p.name for p in folder.iterdir()
    ] == ["g"]


@pytest.mark.slow
def test_two_teachers_at_once_lose_nothing(tmp_path):
    assert [child.wait() for child in [teacher(tmp_path / "new.db", name, 2, 20) for name in "ab"]] == [0, 0]
    assert counts(Gallery(tmp_path / "new.db")) == {f"{name}{k}": 2 for name in "ab" for k in range(20)}


def test_a_kill_in_the_middle_of_a_write_loses_nothing(gallery):
    child = teacher(gallery.path, "new", 20, 1, 500_000, "SIG_DFL")
    child.communicate()
    assert child.returncode == -signal.SIGXFSZ
    assert gallery.path.stat().st_size == 500_000
    assert counts(gallery) == {"old": 1}


def test_a_full_disk_loses_nothing(gallery):
    assert "which is unchanged" in teacher(gallery.path, "new", 20, 1, 500_000, "SIG_IGN").communicate()[1]
    assert counts(gallery) == {"old": 1}


@pytest.mark.parametrize(
    ("statement", "said"),
    [("PRAGMA user_version = 2", "format 2, newer than 1"), ("PRAGMA application_id = 7", "another program's")],
)
def test_a_file_that_is_not_ours_is_left_alone(gallery, statement, said):
    sqlite3.connect(gallery.path).execute(statement).connection.close()
    before = gallery.path.read_bytes()
    with pytest.raises(ValueError, match=said):
        gallery.teach("new", [VIEW])
    assert gallery.path.read_bytes() == before


def test_teach_list_rename_and_forget_on_the_command_line(gallery, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "a.png"), VIEW.image)

    def run(*words):
        return main([*words, "--gallery", str(gallery.path)])

    assert (
        run("teach", "mug", "--from", str(tmp_path))
        == run("gallery", "rename", "mug", "tasse")
        == run("gallery", "list")
        == 0
    )
    assert "tasse  (object, 1 views)" in capsys.readouterr().out
    assert run("gallery", "rename", "tasse", "old") == run("gallery", "forget", "tase") == 2
    assert "did you mean 'tasse'" in capsys.readouterr().err
    assert run("gallery", "forget", "old") == 0 and counts(gallery) == {"tasse": 1}


def test_a_relative_path_keeps_its_meaning_in_another_directory(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    gallery = Gallery("mine.db")
    monkeypatch.chdir(tmp_path / "elsewhere")
    Gallery(str(gallery.path)).teach("mug", [VIEW])
    assert counts(Gallery(tmp_path / "mine.db")) == {"mug": 1}


@pytest.mark.parametrize("name", ["x" * 300, "x/" * 3000, "", "file/gallery.db", "loop", "nul\0"], ids=range(6))
def test_a_path_that_cannot_be_a_gallery_gives_one_short_line(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    gallery = Gallery(tmp_path / name)
    for use in (gallery.changed, gallery.catalogue, gallery.scenes, lambda: gallery.teach("mug", [VIEW])):
        with pytest.raises(InputError, match=r"^.{0,20}the gallery .{1,500}$"):
            use()


def test_a_home_that_does_not_exist_is_bad_input():
    with pytest.raises(InputError, match="give its full path"):
        Gallery("~nobody-of-this-name/gallery.db")


def test_a_folder_that_cannot_be_written_reads_as_empty_and_refuses_a_lesson(tmp_path):
    (tmp_path / "home").symlink_to("unmounted")  # a read-only folder would not stop root
    gallery = Gallery(tmp_path / "home/share/gallery.db")
    assert gallery.catalogue().entries == {}
    with pytest.raises(InputError, match="give another path"):
        gallery.teach("mug", [VIEW])


def test_a_change_is_reported_once(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    assert [gallery.changed(), gallery.changed()] == [True, False]
    Gallery(gallery.path).teach("mug", [VIEW])
    assert [gallery.changed(), gallery.changed()] == [True, False]


@pytest.mark.parametrize("action", [["list"], ["rename", "old", "new"], ["forget", "old"]])
def test_a_mistyped_gallery_is_refused_and_not_created(gallery, tmp_path, capsys, action):
    assert main(["gallery", *action, "--gallery", str(tmp_path / "galery.db")]) == 2
    assert "galery.db: did you mean gallery.db?" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [gallery.path]
