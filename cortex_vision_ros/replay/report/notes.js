// What is said of one frame. Objects go by the names that they had in it.

function notesOn(frame) {
  const notes = frame.troubles.map(trouble => troubleNote(trouble, frame));
  if (!frame.blind && !frame.objects.length) notes.push(note("", "No objects.", whyEmpty(frame)));
  if (frame.matches.length) notes.push(targetNote(frame));
  const events = data.events.filter(event => event.index === frame.index && !event.is_a_cause);
  if (events.length) notes.push(element("p", "quiet", `${events.map(eventText).join(". ")}.`));
  return [...notes, ...refusals(frame)];
}

/** Of the objects other than the target, a line for each reason. */
function refusals(frame) {
  const refused = frame.objects.filter(object => object.no_grasp && object.id !== targetOf(frame));
  return [...new Set(refused.map(object => object.no_grasp))].map(reason => {
    const titles = refused.filter(object => object.no_grasp === reason).map(shortTitle);
    return element("p", "quiet", `No grasp on ${titles.join(" or ")}: ${reason}.`);
  });
}

function troubleNote(trouble, frame) {
  const made = note(trouble.severity, `${SEVERITIES[trouble.severity]}:`, trouble.text);
  const cause = data.causes.find(each => each.cause === trouble.cause);
  if (cause.advice) made.append(`. ${cause.advice} ${howLong(cause, frame)}`, element("p", "quiet", BLIND_MEANS));
  return made;
}

function howLong(cause, frame) {
  const episode = cause.episodes.find(({ first, last }) => first.index <= frame.index && frame.index <= last.index);
  if (!episode) return ""; // only a cause's first episodes are listed
  const length = counted(episode.last.index - episode.first.index + 1, "frame");
  return `Here it lasts ${length}${episode.last.index === frames.at(-1).index ? ", to the end" : ""}.`;
}

function targetNote(frame) {
  const [target, ...others] = frame.matches.map(match => {
    const chance = match.probability ? ` (${Math.round(100 * match.probability)}% match)` : "";
    return shortTitle(objectIn(frame, match.id) ?? match) + chance;
  });
  const made = note("target", `Target: ${target}.`, aboutGrasp(frame));
  if (others.length) made.append(` Also matching: ${others.join(", ")}. The target is the best match.`);
  return made;
}

function aboutGrasp({ grasp, no_grasp: reason }) {
  if (!grasp) return reason ? `No grasp: ${reason}.` : "";
  return `The best of ${counted(grasp.count, "grasp")} opens ${Math.round(1000 * grasp.opening)}\u00a0mm and scores ` +
    `${grasp.score.toFixed(2)}.`;
}
