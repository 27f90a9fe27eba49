"""The report in a real browser, by what a reader would do."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from recordings import FRAME_ID, PERIOD, START, exposure, picture, table_entries, write_bag
from scenes import BALL, BOX, CAN, RIG, THINGS, table
from test_replay_safety import COMMAND, PARAMETERS, command
from test_report import percept, report_of, searching, seen

from cortex_vision_ros.grasping.grasps import Grasp, GraspPlan, Refusal
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.detections import quaternion_of
from cortex_vision_ros.messages.types import TF, header, serialise, xyz
from cortex_vision_ros.replay.job import Job, replay
from cortex_vision_ros.replay.recording import Selection
from cortex_vision_ros.replay.report import report
from cortex_vision_ros.simulation import head_pose
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.views import ObjectView
from cortex_vision_ros.world.stage import World

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")]

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 700}
NAME = "</script><img src=x onerror=document.title='x'>"
TITLE = "<b>run &amp; 'é"
COVERED = (9, 10, 11)  # steps of the story, as are the next two
UNREADABLE = 15
CAN_COMES = 17


def story_entries():
    entries = []
    for step in range(26):
        left, right, _, _ = table(THINGS if step >= CAN_COMES else (BOX, BALL))
        if step in COVERED:
            left = right = np.full_like(left, step)
        images = picture(left, encoding="nonsense") if step == UNREADABLE else picture(left), picture(right)
        entries += exposure(START + step * PERIOD, *images, (info_fields(RIG.left), info_fields(RIG.right)))
    return entries


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """From step 2 on, and too long to be kept whole. The box has a hostile name, and the can is sought."""
    folder = tmp_path_factory.mktemp("story")
    Gallery(folder / "gallery.db").teach(NAME, [ObjectView.checked(table()[0], table()[3] == 1)])
    bag = write_bag(folder / "in", story_entries()).rename(folder / TITLE)
    parameters = PARAMETERS.changed({"attention": {"look_for": "blue"}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "MAX_FRAMES", 10)
        patch.setattr(report, "SPREAD_FRAMES", 5)
        replay(Job(bag, folder / "out", parameters, Selection(start=0.15), gallery=str(folder / "gallery.db")))
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a replay's report. No page may fail, or ask for anything beyond itself."""
    pages = []
    troubles = []

    def opened(out, viewport=DESKTOP, address=""):
        own = (out / "report.html").as_uri()
        page = browser.new_page(viewport=viewport, offline=True)
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(("data:", own)) or troubles.append(request.url))
        page.goto(own + address)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not troubles


@pytest.fixture
def visit_percepts(visit, tmp_path):
    """Opens the report of made-up frames."""

    def opened(percepts, **more):
        made, about = report_of(percepts, len(percepts))
        made.write(tmp_path / "report.html", about)
        return visit(tmp_path, **more)

    return opened


def text(page, selector):
    return " ".join(page.locator(selector).first.inner_text().split())


def step_shown(page):
    return int(re.match(r"Frame (\d+)", text(page, "#where"))[1]) - 1


def is_on_screen(page, selector):
    """Its middle is in the window, and under nothing else."""
    return page.locator(selector).evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def steps_marked(page, lane):
    bars = lane.locator("div").evaluate_all("bars => bars.map(bar => [bar.style.left, bar.style.width])")
    spans = [[round(float(share[:-1]) / 100 * 24) for share in bar] for bar in bars]
    return sorted(2 + index for start, width in spans for index in range(start, start + width))


def click_at(page, selector, across, down=0.5):
    box = page.locator(selector).bounding_box()
    page.click(selector, position={"x": across * box["width"], "y": down * box["height"]})


def test_it_opens_on_a_summary_and_a_frame_worth_seeing(visit, story):
    page = visit(story)
    assert text(page, "#figures") == "23 frames 3 blind 1 dropped 3 tracks"
    assert "Part of a recording of 26 frames (--start 0.15): 0.20 to 2.50 s" in text(page, "#extent")
    assert all(is_on_screen(page, selector) for selector in ("#figures", "#causes", "#scene"))
    assert page.locator("#objects tr").count() == 3
    assert page.evaluate("image.naturalWidth") == 320


def test_names_and_paths_stay_text(visit, story):
    page = visit(story)
    assert page.title() == text(page, "h1") == f"Replay of {TITLE}"
    assert all(NAME in text(page, selector) for selector in ("#findings", "#objects", "#tracks", "#events"))
    assert page.locator("img").count() == 2
    assert page.locator("b").count() == 0


def test_each_cause_is_told_once_marked_and_leads_to_its_frames(visit, story):
    page = visit(story)
    assert page.locator(".cause").count() == 2
    assert text(page, ".cause.blind").startswith("Blind, 3 frames:")
    assert steps_marked(page, page.locator("#trouble-lane")) == [*COVERED, UNREADABLE]
    page.get_by_role("button", name=re.compile(r"0\.90 to 1\.10")).click()
    assert step_shown(page) == COVERED[0]
    assert text(page, "#notes").startswith("Blind:")
    page.click(".cause.dropped button")
    assert step_shown(page) in (UNREADABLE - 1, UNREADABLE + 1)


def test_it_says_which_frames_can_be_reached_and_their_times_are_the_bags(visit, story):
    page = visit(story)
    page.keyboard.press("Home")
    steps = []
    while step_shown(page) not in steps:
        step = step_shown(page)
        steps.append(step)
        assert text(page, "#where") == f"Frame {step + 1}, {step / 10:.2f} s"
        assert int(text(page, "#stamp").removeprefix("stamp ").replace(".", "")) == START + step * PERIOD
        page.keyboard.press("ArrowRight")
    assert {2, COVERED[0], COVERED[-1] + 1, UNREADABLE + 1, 25} <= set(steps)
    assert len(steps) < 23
    assert text(page, "#kept").startswith(f"{len(steps)} of the 23 frames can be viewed here")
    assert steps_marked(page, page.locator("#viewable-lane")) == steps


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_listed_track_leads_to_a_frame_that_shows_it(visit, story, viewport):
    page = visit(story, viewport)
    tracks = page.locator(".track").evaluate_all("tracks => tracks.map(track => track.dataset.track)")
    assert len(tracks) == 3
    for track in tracks:
        row = f'.track[data-track="{track}"]'
        assert not {*COVERED, UNREADABLE} & set(steps_marked(page, page.locator(f"{row} .lane")))
        for part, across in [("button", 0.1), (".lane", 0.02), (".lane", 0.35), (".lane", 0.98)]:
            click_at(page, f"{row} {part}", across)
            assert text(page, "#labels .chosen").split()[0] == track
            assert text(page, "#objects .chosen").startswith(f"#{track} ")
            assert is_on_screen(page, "#labels .chosen")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_track_opens_where_it_is_in_the_world_with_its_metres_on_the_screen(visit, story, viewport):
    page = visit(story, viewport)
    distances = []
    for track in page.locator(".track").all():
        track.locator("button").click()
        assert page.locator(f'#plan .thing[data-track="{track.get_attribute("data-track")}"]').count() == 1
        box = page.locator("#measures").bounding_box()
        assert 0 < box["y"] < viewport["height"] - box["height"]
        assert "Not in the world" not in text(page, "#measures")
        distances.append(float(re.search(r"([\d.]+) m away", text(page, "#measures"))[1]))
    truth = [np.linalg.norm(thing.center - head_pose()[:3, 3]) for thing in THINGS]
    assert sorted(distances) == pytest.approx(sorted(truth), abs=0.03)
    page.keyboard.press("Home")
    page.locator("#objects tr:not(.chosen)").first.click()
    assert text(page, "#measures").endswith("Not in the world yet.")


def test_depth_is_read_under_the_pointer_on_one_scale(visit, story):
    page = visit(story)
    legend = text(page, "#legend")
    near, _, far = map(float, re.findall(r"([\d.]+) m", legend))
    truth = table()[2]
    assert near == pytest.approx(np.nanmin(truth), rel=0.1) and near < far <= np.nanmax(truth) * 1.1
    for key in ("Home", "End"):
        page.keyboard.press(key)
        page.wait_for_selector("#depth[aria-busy=false]")
        for selector, across, down in [("#depth-picture", 0.5, 0.9), ("#scene", 0.85, 0.4)]:
            click_at(page, selector, across, down)
            metres = float(re.search(r"([\d.]+) m", text(page, "#distance"))[1])
            assert metres == pytest.approx(truth[int(down * 240), int(across * 320)], rel=0.03)
        assert text(page, "#legend") == legend


def test_the_target_and_its_grasp_are_shown(visit, story):
    page = visit(story)
    assert "“blue” was found in" in text(page, "#findings")
    opening = int(re.search(r"opens (\d+) mm", text(page, "#notes"))[1])
    assert 1000 * CAN.size[0] <= opening <= 85
    assert page.locator("#plan #hand").count() == 1
    assert re.search(r"was read: .*blue.* The target had one in \d+ of the \d+ frames", text(page, "#findings"))
    assert set() < set(steps_marked(page, page.locator("#grasp-lane"))) <= set(range(CAN_COMES, 26))
    assert min(steps_marked(page, page.locator("#target-lane"))) >= CAN_COMES


def test_a_target_with_no_grasp_has_its_reason(visit, tmp_path):
    parameters = PARAMETERS.changed({"attention": {"look_for": "green"}, "world": {"gripper_opening": 0.03}})
    replay(Job(write_bag(tmp_path / "in", table_entries(6)), tmp_path / "out", parameters, video=False))
    page = visit(tmp_path / "out", address="#frame=6")
    assert re.search(r"No grasp: it is \d+ mm wide", text(page, "#notes"))
    assert "The target had none in any of the 6 frames" in text(page, "#findings")
    assert re.search(r"Refused in \d frames, such as: it is \d+ mm wide", text(page, "#findings"))


def places_from_above(page):
    """Metres to the right and up the page from the camera, by the grid's own scale."""
    return page.evaluate(
        r"""() => {
            const lines = [...plan.firstChild.getAttribute("d").matchAll(/M([-\d.e]+),0L/g)];
            const step = +document.getElementById("plan-caption").textContent.match(/([\d.]+)\sm grid/)[1];
            const scale = (lines[1][1] - lines[0][1]) / step;
            const middle = shape => (box => [box.x + box.width / 2, box.y + box.height / 2])(shape.getBBox());
            const [x, y] = middle(plan.querySelector("#camera circle"));
            const things = [...plan.querySelectorAll(".thing path:first-of-type")].map(middle);
            return things.map(([across, down]) => [(across - x) / scale, (y - down) / scale]);
        }"""
    )


def test_the_world_is_drawn_from_above_with_the_camera(visit, story):
    page = visit(story)
    page.keyboard.press("End")
    truth = sorted((-thing.center[1], thing.center[0]) for thing in THINGS)
    assert np.abs(np.array(sorted(places_from_above(page))) - truth).max() < 0.03


def test_with_a_fixed_frame_the_world_has_its_axes(visit, tmp_path):
    pose = head_pose()
    transform = {"translation": xyz(pose[:3, 3]), "rotation": xyz(quaternion_of(pose[:3, :3]))}
    link = {"header": header(START, "odom"), "child_frame_id": FRAME_ID, "transform": transform}
    entries = [("/tf_static", TF, START, serialise(TF, {"transforms": [link]})), *table_entries(7)]
    assert command("replay", write_bag(tmp_path / "in", entries), tmp_path / "out", "-p", "fixed_frame=odom") == 0
    page = visit(tmp_path / "out")
    assert "odom: x right, y up" in text(page, "#plan-caption")
    assert np.abs(np.array(sorted(places_from_above(page))) - sorted(thing.center[:2] for thing in THINGS)).max() < 0.03
    assert "Every replayed frame can be viewed" in text(page, "#kept")
    assert text(page, "#causes").startswith("Nothing")
    assert "`vocabulary` is off" in text(page, "#findings")


def test_the_keys_work_after_any_click(visit, story):
    page = visit(story)
    for selector in ["h1", "#scrub", "#next", "#show-saliency", ".track button", ".event", "#scene", "#objects tr"]:
        page.locator(selector).first.click()
        page.keyboard.press("End")
        assert page.is_disabled("#next")
        page.keyboard.press("Home")
        assert step_shown(page) == 2
        page.keyboard.press("ArrowRight")
        assert step_shown(page) > 2
        page.keyboard.press("ArrowLeft")
        assert step_shown(page) == 2
        page.keyboard.press("Space")
        page.wait_for_function("() => !document.getElementById('where').textContent.startsWith('Frame 3,')")
        page.keyboard.press("Home")
        assert text(page, "#play") == "Play"


def test_an_address_names_a_frame_and_a_key_goes_to_the_next_event(visit, story):
    page = visit(story, address=f"#frame={COVERED[0] + 1}")
    assert step_shown(page) == COVERED[0]
    page.keyboard.press("n")
    assert "No longer blind" in text(page, "#notes")
    assert page.url.endswith(f"#frame={COVERED[-1] + 2}")


def test_on_a_phone_nothing_overflows_and_no_word_or_number_breaks(visit, story):
    page = visit(story, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.locator(".wide").evaluate("table => table.scrollWidth <= table.clientWidth")
    broken = page.evaluate(
        r"""name => {
            const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
            const broken = [];
            while (texts.nextNode()) {
                if (texts.currentNode.data.includes(name)) continue;
                for (const word of texts.currentNode.data.matchAll(/[\w.]+/g)) {
                    const range = new Range();
                    range.setStart(texts.currentNode, word.index);
                    range.setEnd(texts.currentNode, word.index + word[0].length);
                    if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
                }
            }
            return broken;
        }""",
        NAME,
    )
    assert broken == []


def test_an_empty_result_and_missing_weights_are_explained(visit, tmp_path):
    bag = write_bag(tmp_path / "in", table_entries(2))
    words = [*COMMAND, "replay", bag, "--out", tmp_path / "out", "-p", "farthest=0.3"]
    no_weights = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    subprocess.run(words, env=os.environ | no_weights, check=True)
    page = visit(tmp_path / "out")
    assert re.search(r"No objects were found.* 0.15 to 0.3 m.* raise the parameter `farthest`", text(page, "#findings"))
    assert re.search(r"every object will be `unknown`.* is not cached.*cortex-vision prepare", text(page, "#causes"))


@pytest.mark.parametrize(
    ("percepts", "said"), [([], "No frame could be processed"), ([percept(fault="covered")], "Every frame was blind")]
)
def test_a_replay_that_saw_nothing_says_why(visit_percepts, percepts, said):
    assert said in text(visit_percepts(percepts), "#findings")


def test_a_long_recording_says_what_was_left_out(visit, tmp_path):
    made, about = report_of((percept([seen(1 + index // 5)]) for index in range(3000)), 3000)
    made.write(tmp_path / "report.html", about)
    page = visit(tmp_path)
    assert "A step of a timeline is 4 frames" in text(page, "#kept")
    assert "Only the 200 seen most of 600 tracks" in text(page, "#about-tracks")
    assert "of 600 events" in text(page, "#about-events")
    unshown = page.locator(".track").evaluate_all(
        """tracks => tracks.filter(track => {
            track.querySelector("button").click();
            return document.querySelector("#labels .chosen")?.textContent !== track.dataset.track;
        }).length"""
    )
    assert unshown == 0


def test_a_frame_and_its_events_use_the_names_of_their_time(visit_percepts):
    percepts = [searching([seen(1, name)], (1, 0.9)) for name in ("unknown", "lime", "lemon", "lemon")]
    page = visit_percepts(percepts, address="#frame=2")
    assert text(page, "#notes") == "Target: #1 lime (90% match). Given a name: #1 lime."
    assert "Appeared: #1 0.00 s" in text(page, "#events")
    assert text(page, ".track strong") == "#1 lemon"


def test_only_the_best_match_is_called_the_target(visit_percepts):
    objects = [seen(1, "ball"), seen(2, "lemon"), seen(3, "cup")]
    page = visit_percepts([searching(objects, (2, 0.9), (1, 0.55))] * 3)
    rows = [text(page, f'#objects [data-track="{track}"] td') for track in (1, 2, 3)]
    assert rows == ["#1 ball (also matches)", "#2 lemon (target)", "#3 cup"]
    assert text(page, "#notes .target") == (
        "Target: #2 lemon (90% match). Also matching: #1 ball (55% match). The target is the best match."
    )
    assert text(page, '.track[data-track="1"]').endswith("named ball 3×; a match, but not the best, in 3 frames")
    assert text(page, '.track[data-track="2"]').endswith("named lemon 3×; the target in 3 frames")


def test_a_stage_s_worst_time_leads_to_its_frame(visit_percepts):
    times = [9000.0, 1.0, 1.0, 2997.0, 1.0]
    page = visit_percepts([replace(percept(), milliseconds={"naming": ms, "depth": 20.0}) for ms in times])
    assert "usually depth. The longest wait was for naming, at frame 4." in text(page, "#about-times")
    page.click("[data-stage=naming] button")
    assert step_shown(page) == 3
    assert text(page, "[data-stage=naming]") == "naming 1.0 750 2997 2997"


def before_a_far_wall(depth=None, near_share=0.0):
    """A box at this depth, if any. So much of the view is at 1 m, and the rest at 3 m."""
    metres = np.full((40, 40), 3, np.float32)
    metres[: round(40 * near_share)] = 1
    objects = [replace(seen(1, "box"), center=np.array([0, 0, depth]))] if depth else []
    return replace(percept(objects), depth_map=SimpleNamespace(metres=metres))


@pytest.mark.parametrize(
    ("depths", "is_advised"),
    [((0.8, 1.0), False), ((1.45, 1.45), False), ((1.2, 1.45), True)],
    ids=["left well within", "taken from the limit", "moved out"],
)
def test_a_longer_reach_is_advised_only_for_a_thing_that_moved_out_of_it(visit_percepts, depths, is_advised):
    page = visit_percepts([before_a_far_wall(depth) for depth in (None, *depths, None)], address="#frame=4")
    assert f"#1 box was last seen at 0.20 s, at a depth of {depths[-1]:.2f} m" in text(page, "#notes")
    assert ("raise the parameter `farthest`" in text(page, "#notes")) == is_advised
    page.keyboard.press("Home")
    assert text(page, "#notes").endswith("0.15 to 1.5 m, which holds 0% of the measured depth.")


@pytest.mark.parametrize(("near_share", "is_advised"), [(0.4, False), (0, True)])
def test_an_empty_table_before_a_far_wall_draws_no_advice(visit_percepts, near_share, is_advised):
    findings = text(visit_percepts([before_a_far_wall(near_share=near_share)]), "#findings")
    assert f"holds {near_share:.0%} of the measured depth" in findings
    assert ("raise the parameter `farthest`" in findings) == is_advised


def test_a_blind_frame_says_what_that_means_and_whether_to_act(visit_percepts):
    faults = ["unconfirmed_object", "unconfirmed_object", "", "swapped"]
    page = visit_percepts([percept(fault=fault) for fault in faults], address="#frame=1")
    assert re.search(r"No need to act.* lasts 2 frames\. Blind means that objects may be there", text(page, "#notes"))
    page.keyboard.press("End")
    assert re.search(r"This needs mending.* lasts 1 frame, to the end\. Blind means", text(page, "#notes"))
    assert re.search(r"No need to act.* This needs mending.* Blind means", text(page, "#causes"))


@pytest.mark.parametrize(
    ("closing", "approach", "across", "arrows"),
    [((1, 0, 0), (0, 0, 1), (1, 0), 1), ((0, 0, 1), (0, 1, 0), (0, 1), 0)],
    ids=["from the camera's side", "from above"],
)
def test_a_grasp_from_above_is_two_fingers_and_a_way_in(visit_percepts, closing, approach, across, arrows):
    pose = np.eye(4)
    pose[:3] = np.column_stack([closing, np.cross(approach, closing), approach, (0.1, 0, 0.2)])
    plan = GraspPlan([Grasp(1, pose, 0.08, 0.9, 0.05, 0.02, 0.01)], [])
    world = World("", np.eye(4), [], is_known=True)
    page = visit_percepts([replace(searching([seen(1)], (1, 0.9)), world_model=world, grasp_plan=plan)])
    scale = 160 / 0.6  # the least that the plan spans, within its margins

    def from_the_camera(selector):
        x, y, width, height = page.locator(selector).evaluate("e => (b => [b.x, b.y, b.width, b.height])(e.getBBox())")
        return np.array([x + width / 2 - 150, 100 - y - height / 2, width, height]) / scale

    assert from_the_camera("#hand .closing") == pytest.approx([0.1, 0.2, *(0.08 * np.array(across))], abs=0.002)
    assert page.locator("#hand .approach").count() == arrows
    if arrows:
        right, ahead, _, _ = from_the_camera("#hand .approach")
        assert right == pytest.approx(0.1, abs=0.002) and ahead < 0.15
    colours = page.locator("#hand path").evaluate_all("paths => paths.map(path => path.getAttribute('stroke'))")
    assert set(colours) == {"#000", "#fff", "var(--ink)"}
    assert "grasp's fingers its way in" in text(page, "#plan-key")


@pytest.mark.parametrize("selector", ["#objects tr", "#labels span"])
def test_a_slow_click_during_play_is_not_lost(visit_percepts, selector):
    page = visit_percepts([percept([seen(1)])] * 200, viewport={"width": 1280, "height": 1000})
    box = page.locator(selector).bounding_box()
    page.click("#play")
    page.mouse.click(box["x"] + 5, box["y"] + 5, delay=400)
    assert page.locator("#objects .chosen").count() == 1
    page.wait_for_function("step => current.index > step", arg=step_shown(page))
    assert text(page, "#play") == "Pause"


def test_a_box_takes_a_frame_or_a_time(visit_percepts):
    page = visit_percepts([percept()] * 40)
    for typed, step, is_there in [("12", 11, True), ("2.5", 25, True), ("3 s", 30, True), ("99", 39, False)]:
        page.click("#sought")
        page.keyboard.type(typed, delay=20)
        page.keyboard.press("Enter")
        assert step_shown(page) == step
        assert ("is not in this report" not in text(page, "#notes")) == is_there
    page.keyboard.press("ArrowLeft")
    assert step_shown(page) == 38
    page.fill("#sought", "<b>soon")
    page.keyboard.press("Enter")
    assert step_shown(page) == 38
    assert page.evaluate("sought.validationMessage").startswith("Give a frame's number")
    page.fill("#sought", "1")
    page.keyboard.press("Enter")
    assert step_shown(page) == 0


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_pictures_stay_put_from_frame_to_frame(visit, story, viewport):
    page = visit(story, viewport)
    page.keyboard.press("Home")
    layouts = set()
    notes = set()
    for _ in range(page.evaluate("frames.length")):
        parts = ("#scene", "#depth-picture", "#plan", ".wide")
        layouts.add(tuple(page.locator(part).evaluate("part => part.getBoundingClientRect().top") for part in parts))
        notes.add(text(page, "#notes").split(":")[0])
        page.keyboard.press("ArrowRight")
    assert {"Blind", "Target"} <= notes
    assert len(layouts) == 1


def test_objects_with_one_reason_for_no_grasp_share_a_line(visit_percepts):
    refusals = [
        Refusal(1, "moving", "it moves"),
        Refusal(2, "too_wide", "it is wide"),
        Refusal(3, "moving", "it moves"),
    ]
    page = visit_percepts([replace(percept(map(seen, (1, 2, 3))), grasp_plan=GraspPlan([], refusals))])
    assert text(page, "#notes").endswith("No grasp on #1 or #3: it moves. No grasp on #2: it is wide.")
