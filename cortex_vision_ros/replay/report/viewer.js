// The frame in view, and the ways to move through the frames.

const QUICKEST_STEP = 30; // milliseconds between two frames while it plays
const SLOWEST_STEP = 250;
const SAME_TIME = 0.005; // seconds; times are shown to a hundredth

const eventIndices = new Set(data.events.map(event => event.index));
let current = null;
let chosenTrack = null;
let playing = null; // the timer

const following = (among = frames) => among.find(frame => frame.index > current.index);
const preceding = (among = frames) => among.findLast(frame => frame.index < current.index);
const eventFrames = frames.filter(frame => eventIndices.has(frame.index));
const MOVES = {
  previous: () => preceding(),
  next: () => following(),
  "previous-event": () => preceding(eventFrames),
  "next-event": () => following(eventFrames),
};
const KEYS = {
  ArrowLeft: MOVES.previous,
  ArrowRight: MOVES.next,
  p: MOVES["previous-event"],
  n: MOVES["next-event"],
  Home: () => frames[0],
  End: () => frames.at(-1),
};

function draw(frame) {
  current = frame;
  $("scrub").value = frame.index;
  $("where").textContent = `Frame ${frame.number}, ${seconds(frame)}`;
  $("stamp").textContent = `stamp ${frame.stamp}`;
  $("scrub").setAttribute("aria-valuetext", $("where").textContent);
  document.body.style.setProperty("--now", `calc(${percent((frame.index + 0.5) / data.length)} - 1px)`);
  // Not `disabled`, since such a button would swallow the keys while it had the focus.
  for (const [id, move] of Object.entries(MOVES)) $(id).setAttribute("aria-disabled", !move());
  for (const track of $("tracks").children) track.classList.toggle("chosen", +track.dataset.track === chosenTrack);
  for (const event of $("events").children) event.classList.toggle("chosen", +event.dataset.index === frame.index);
  drawScene(frame, chosenTrack);
  drawDepth(frame);
  drawPlan(frame, chosenTrack);
  $("notes").replaceChildren(...notesOn(frame));
  $("notes").scrollTop = 0;
  $("object-table").hidden = !frame.objects.length;
  $("objects").replaceChildren(...frame.objects.map(object => objectRow(object, frame)));
  for (const stage of $("times").children) stage.lastChild.textContent = milliseconds(frame.ms[stage.dataset.stage]);
}

function matchMark(object, frame) {
  if (object.id === targetOf(frame)) return " (target)";
  return frame.matches.some(match => match.id === object.id) ? " (also matches)" : "";
}

function objectRow(object, frame) {
  const remembered = frame.plan?.things.find(thing => thing.id === object.id);
  const made = row(
    [swatch(object.colour), title(object), matchMark(object, frame)],
    object.name === "unknown" ? "" : object.score.toFixed(2),
    centreText(object),
    sizeText(object),
    remembered?.speed.toFixed(2) ?? "",
  );
  made.dataset.track = object.id;
  made.classList.toggle("chosen", object.id === chosenTrack);
  made.addEventListener("click", () => choose(object.id));
  return made;
}

/** The address then names the frame, so that it can be sent to someone. */
function show(frame) {
  if (!frame) return;
  pause();
  draw(frame);
  history.replaceState(null, "", `#frame=${frame.number}`);
}

function choose(track) {
  chosenTrack = track === chosenTrack ? null : track;
  draw(current);
}

/** Also brings the picture on to the screen. */
function reveal(frame, track = null) {
  chosenTrack = track;
  if (track !== null) $("show-objects").checked = true;
  show(frame);
  $("viewer").scrollTop = 0;
  const picture = $("scene").getBoundingClientRect();
  const isHidden = picture.top < $("controls").getBoundingClientRect().bottom - 1 || picture.bottom > innerHeight;
  if (isHidden) $("viewer").scrollIntoView();
}

function pause() {
  clearTimeout(playing);
  playing = null;
  $("play").textContent = "Play";
}

function play() {
  const next = following();
  if (!next) return show(current);
  playing = setTimeout(() => {
    // It waits while the mouse is down, since a click is lost if what was pressed is redrawn.
    if (!$("viewer").matches(":active")) draw(next);
    play();
  }, clamped(1000 * (next.elapsed - current.elapsed), QUICKEST_STEP, SLOWEST_STEP));
}

function playOrPause() {
  if (playing) return show(current);
  if (!following()) draw(frames[0]);
  $("play").textContent = "Pause";
  play();
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target === $("sought")) return;
  const move = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (move) show(move());
  else if (event.key === " " && !event.target.matches("button, [type=checkbox]")) playOrPause();
  else return;
  event.preventDefault();
}

/** A whole number is a frame's, and one with a point or an `s` is seconds. Null if the text is neither. */
function placeSought(text) {
  const typed = text.trim().toLowerCase().replace(",", ".");
  if (/^\d+$/.test(typed)) return { key: "number", value: Number(typed), name: `Frame ${typed}` };
  if (!/^(\d+\.?\d*|\.\d+)\s*s?$/.test(typed)) return null;
  const value = parseFloat(typed);
  return { key: "elapsed", value, name: `${value}\u00a0s` };
}

function goToSought(event) {
  event.preventDefault();
  const sought = placeSought($("sought").value);
  if (!sought) {
    $("sought").setCustomValidity("Give a frame's number, such as 57, or a time, such as 2.5 s.");
    $("sought").reportValidity();
    return;
  }
  const miss = frame => Math.abs(frame[sought.key] - sought.value);
  const nearest = frames.reduce((best, frame) => (miss(frame) < miss(best) ? frame : best));
  reveal(nearest, chosenTrack);
  if (miss(nearest) > SAME_TIME) {
    $("notes").prepend(note("", `${sought.name} is not in this report.`, "This is the nearest frame that is."));
  }
  $("go").reset();
  $("sought").blur(); // so that the keys work again
}

function frameInAddress() {
  const number = Number(new URLSearchParams(location.hash.slice(1)).get("frame"));
  if (!number) return null;
  return frames.findLast(frame => frame.number <= number) ?? frames[0];
}

/** That with the most named and confirmed objects, among those with a grasp or a target if there are any. */
function openingFrame() {
  const worth = frame => {
    const confirmed = frame.plan?.things.filter(thing => !thing.unseen) ?? [];
    return confirmed.length + frame.objects.filter(object => object.name !== "unknown").length + !frame.blind;
  };
  const choices = [frames.filter(frame => frame.grasp), frames.filter(frame => frame.matches.length), frames];
  return choices.find(among => among.length).reduce((best, frame) => (worth(frame) > worth(best) ? frame : best));
}

function startViewer() {
  writeTimeline();
  drawLegend();
  drawPlanKey();
  for (const picture of document.querySelectorAll(".picture")) followPointer(picture);
  for (const [id, move] of Object.entries(MOVES)) $(id).addEventListener("click", () => show(move()));
  $("play").addEventListener("click", playOrPause);
  $("scrub").style.setProperty("--length", data.length);
  $("scrub").max = data.length - 1;
  $("scrub").addEventListener("input", event => {
    pause();
    draw(nearestFrame(+event.target.value));
  });
  $("scrub").addEventListener("change", () => show(current));
  $("seen").addEventListener("change", () => draw(current));
  $("go").addEventListener("submit", goToSought);
  $("sought").addEventListener("input", () => $("sought").setCustomValidity(""));
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => show(frameInAddress()));
  // What the mouse has clicked gives up the focus, or Space would press it again.
  addEventListener("click", event => {
    if (event.detail && event.target !== $("sought")) setTimeout(() => document.activeElement.blur());
  });
  draw(frameInAddress() ?? openingFrame());
}

writeOverview();
$("viewer").hidden = !frames.length;
if (frames.length) startViewer();
