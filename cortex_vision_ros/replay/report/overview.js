// What is said of the whole replay: the summary, the causes, the tracks and the events.

const MOST_NAMED = 6; // in the summary
const EPISODES_SHOWN = 6; // until the rest are asked for
const SEVERITIES = { blind: "Blind", dropped: "Lost", warning: "Warning" };
const BLIND_MEANS = "Blind means that objects may be there, but none is reported. The world keeps those that it knew.";

const hasCause = (frame, cause) => frame.troubles.some(trouble => trouble.cause === cause.cause);
const causeLayer = cause => ({ tone: `var(--${cause.severity})`, spans: cause.spans });

function writeHeading() {
  document.title = $("title").textContent = `Replay of ${data.title}`;
  if (!frames.length) return;
  const { start, end, stride, only_live: onlyLive } = data.selection;
  const options = [];
  if (start) options.push(`--start ${start}`);
  if (end) options.push(`--end ${end}`);
  if (stride > 1) options.push(`--stride ${stride}`);
  if (onlyLive) options.push(`--only-live ${onlyLive}`);
  const part = `Part of a recording of ${counted(data.recorded, "frame")}`;
  const extent = data.complete ? "The whole recording" : part + (options.length ? ` (${options.join(" ")})` : "");
  $("extent").textContent = `${extent}: ${period(frames[0], frames.at(-1))}, counted from its first frame. ` +
    `Stamps ${frames[0].stamp} to ${frames.at(-1).stamp}.`;
}

function writeFigures() {
  const figure = (count, name, tone = "") =>
    element("div", `figure ${count ? tone : ""}`, element("strong", "", count.toLocaleString("en")), name);
  $("figures").append(figure(data.count, "frames"), figure(data.blind, "blind", "blind"));
  if (data.dropped) $("figures").append(figure(data.dropped, "dropped", "dropped"));
  $("figures").append(figure(data.track_count, "tracks"));
}

function writeFindings() {
  const findings = $("findings");
  if (data.track_count) {
    const named = data.tracks.filter(track => track.name !== "unknown");
    const links = named.slice(0, MOST_NAMED).flatMap((track, order) =>
      [order ? ", " : " Seen most: ", button("name", () => showTrack(track), title(track))]);
    const share = `${data.with_objects.count.toLocaleString("en")} of ${counted(data.count, "frame")}`;
    findings.append(element("p", "", `Objects were in view in ${share}.`, ...links));
    if (!data.has_names) {
      findings.append(element("p", "", "None has a name, since `vocabulary` is off and nothing was taught."));
    }
  } else {
    findings.append(note("warning", "No objects were found.", whyNoTracks()));
  }
  if (data.look_for) {
    const found = data.with_target.count;
    const first = frames.find(frame => frame.matches.length);
    const outcome = found ? `was found in ${counted(found, "frame")}. ` : "was never found.";
    const link = first ? [button("link", () => reveal(first, targetOf(first)), `First at ${seconds(first)}`)] : [];
    findings.append(note(found ? "target" : "warning", "Target:", `“${data.look_for}” ${outcome}`, ...link));
    if (data.reading) findings.append(element("p", "", `How it was read: ${data.reading}`));
  }
  if (data.grasps.planned) {
    findings.append(graspsNote());
  } else if (data.track_count && !data.look_for) {
    findings.append(element("p", "quiet", "No grasps were planned: set `look_for`, or add `grasps` to --topics."));
  }
}

function graspsNote() {
  const { planned, count, reasons } = data.grasps;
  const subject = data.look_for ? "The target" : "Some object";
  const among = `the ${counted(planned, "frame")} in which they were planned`;
  const outcome = count
    ? `${subject} had one in ${count.toLocaleString("en")} of ${among}. `
    : `${data.look_for ? "The target had none" : "No object had one"} in any of ${among}.`;
  const shown = frames.find(frame => frame.grasp);
  const link = shown ? [button("link", () => reveal(shown, targetOf(shown)), `See one at ${seconds(shown)}`)] : [];
  const lines = reasons.map(reason =>
    element("p", "", `Refused in ${counted(reason.count, "frame")}, such as: ${reason.sentence}.`));
  return note(count ? "target" : "warning", "Grasps:", outcome, ...link, ...lines);
}

function writeKept() {
  if (!frames.length) return;
  if (frames.length === data.count) {
    $("kept").textContent = "Every replayed frame can be viewed here.";
    return;
  }
  const events = data.events.length === data.event_count ? "every event" : "each listed event";
  $("kept").textContent =
    `${frames.length} of the ${counted(data.count, "frame")} can be viewed here: one in ${data.stride}, the last, ` +
    `the frame of ${events}, one of each listed track, and each stage's slowest. ` +
    "The counts and timelines cover all frames. To view the rest, replay a part with --start and --end.";
  if (data.bin_width > 1) {
    $("kept").append(` A step of a timeline is ${data.bin_width} frames, and is paler if only some of them count.`);
  }
}

function writeCauses() {
  const causes = $("causes");
  causes.append(...data.remarks.map(remark => note("warning", "Replay:", remark)), ...data.causes.map(causeNote));
  if (data.blind) causes.append(element("p", "quiet", BLIND_MEANS));
  for (const jumps of data.time_troubles) {
    const first = nearestFrame(jumps.index);
    const link = button("link", () => reveal(first), `First at frame ${first.number}`);
    causes.append(note("warning", `${counted(jumps.count, "time")}:`, `${jumps.text}. `, link));
  }
  if (!causes.children.length) causes.append(element("p", "", "Nothing: no frame was blind, dropped or warned of."));
}

function causeNote(cause) {
  const showing = frames.filter(frame => hasCause(frame, cause));
  const go = index => frames.length && reveal(nearestFrame(index, showing.length ? showing : frames));
  const links = cause.episodes.map(({ first, last }) => {
    const within = showing.find(frame => frame.index >= first.index && frame.index <= last.index);
    if (within || (cause.severity === "dropped" && frames.length)) {
      return button("link", () => go((within ?? first).index), period(first, last));
    }
    return element("span", "link unkept", period(first, last));
  });
  const times = element("div", "episodes", ...links.slice(0, EPISODES_SHOWN));
  const unlisted = cause.episode_count > links.length ? [`and ${cause.episode_count - links.length} more`] : [];
  if (links.length > EPISODES_SHOWN) {
    times.append(button("link", () => times.replaceChildren(...links, ...unlisted), `all ${cause.episode_count}…`));
  }
  const heading = `${SEVERITIES[cause.severity]}, ${counted(cause.count, "frame")}:`;
  const advice = cause.advice ? [element("p", "", cause.advice)] : [];
  return note(`cause ${cause.severity}`, heading, cause.text, ...advice, lane([causeLayer(cause)], go), times);
}

function writeTimeline() {
  const add = (name, layers, candidates) => {
    const made = lane(layers, index => show(nearestFrame(index, candidates.length ? candidates : frames)));
    made.id = `${name.toLowerCase()}-lane`;
    $("timeline").append(element("span", "quiet", name), made);
  };
  if (frames.length < data.count) {
    add("Viewable", [{ tone: "var(--quiet)", spans: frames.map(frame => [frame.index, frame.index + 1, 1]) }], frames);
  }
  const causesOf = severity => data.causes.filter(cause => cause.severity === severity);
  const bySeverity = ["warning", "dropped", "blind"].flatMap(causesOf);
  const jumps = data.events.filter(event => data.time_troubles.some(trouble => trouble.kind === event.kind));
  const timeSpans = jumps.map(event => [event.index, event.index + 1, 1]);
  add("Trouble", [{ tone: "var(--warning)", spans: timeSpans }, ...bySeverity.map(causeLayer)], frames);
  add("Objects", [{ tone: "var(--accent)", spans: data.with_objects.spans }], frames);
  if (data.look_for) add("Target", [{ tone: "var(--target)", spans: data.with_target.spans }], frames);
  if (data.grasps.planned) add("Grasp", [{ tone: "var(--target)", spans: data.grasps.spans }], frames);
}

/** At the frame nearest to `index` of those that have it in view. */
function showTrack(track, index = track.shown_at) {
  const showing = frames.filter(frame => objectIn(frame, track.id));
  reveal(nearestFrame(index, showing), track.id);
}

function aboutTrack(track) {
  const names = track.names.slice(0, 3).map(([name, count]) => `${name}\u00a0${count}×`).join(", ");
  let about = names ? `; named ${names}` : "";
  if (track.times_target) about += `; the target in ${counted(track.times_target, "frame")}`;
  if (track.times_other_match) about += `; a match, but not the best, in ${counted(track.times_other_match, "frame")}`;
  return about;
}

function writeTracks() {
  const listed = data.tracks.length < data.track_count
    ? `Only the ${data.tracks.length} seen most of ${counted(data.track_count, "track")} are listed.`
    : `${counted(data.track_count, "track")}, those seen most first.`;
  $("about-tracks").textContent = data.tracks.length
    ? `${listed} A bar marks the frames with a sighting; click to see one.`
    : "No object was tracked.";
  for (const track of data.tracks) {
    const heading = button(
      "",
      () => showTrack(track),
      swatch(track.colour),
      element("strong", "", title(track)),
      " ",
      element("span", "quiet", `${counted(track.count, "frame")}, `, whole(period(track.first, track.last))),
      element("span", "quiet", aboutTrack(track)),
    );
    const sightings = lane([{ tone: track.colour, spans: track.spans }], index => showTrack(track, index));
    const made = element("div", "track", heading, sightings);
    made.dataset.track = track.id;
    $("tracks").append(made);
  }
}

function eventText(event) {
  const titles = event.tracks.map(([id, name]) => shortTitle({ id, name }));
  return titles.length ? `${event.text}: ${titles.join(", ")}` : event.text;
}

function writeEvents() {
  $("about-events").textContent = data.events.length < data.event_count
    ? `${data.events.length} of ${counted(data.event_count, "event")}. The commonest kinds were thinned evenly.`
    : `${counted(data.event_count, "event")}.`;
  for (const event of data.events) {
    const frame = nearestFrame(event.index);
    const time = element("span", "quiet", seconds(frame));
    const tone = event.is_trouble ? "blind" : "";
    const made = button(`event ${tone}`, () => reveal(frame, event.tracks[0]?.[0]), time, eventText(event));
    made.dataset.index = event.index;
    $("events").append(made);
  }
}

function writeTimes() {
  if (!data.stages.length) {
    $("about-times").textContent = "It takes two frames to time the stages, since the first compiles.";
    return;
  }
  const stalled = data.stages.reduce((worst, stage) => (stage.worst > worst.worst ? stage : worst));
  $("about-times").textContent =
    `The slowest is usually ${data.stages[0].name}. The longest wait was for ${stalled.name}, at frame ` +
    `${nearestFrame(stalled.worst_at).number}. Click a worst time to see its frame. The first frame compiles, and is ` +
    "left out. Some stages run side by side.";
  for (const stage of data.stages) {
    const frame = nearestFrame(stage.worst_at);
    const worst = button("name", () => reveal(frame), milliseconds(stage.worst));
    worst.title = `Frame ${frame.number}, ${seconds(frame)}`;
    const made = row([stage.name], milliseconds(stage.median), milliseconds(stage.mean), worst, "");
    made.dataset.stage = stage.name;
    $("times").append(made);
  }
}

function writeOverview() {
  writeHeading();
  writeFigures();
  writeFindings();
  writeKept();
  writeCauses();
  writeTracks();
  writeEvents();
  writeTimes();
}
