// What is said of one frame. Objects go by the names that they had in it.

function notesOn(frame) {
  const notes = frame.troubles.map(({ severity, text }) => note(severity, `${SEVERITIES[severity]}:`, text));
  if (!frame.blind && !frame.objects.length) notes.push(note("", "No objects.", whyEmpty(frame)));
  if (frame.matches.length) notes.push(targetNote(frame));
  const events = data.events.filter(event => event.index === frame.index && !event.is_a_cause);
  if (events.length) notes.push(element("p", "quiet", `${events.map(eventText).join(". ")}.`));
  for (const object of frame.objects.filter(object => object.no_grasp && object.id !== targetOf(frame))) {
    notes.push(element("p", "quiet", `No grasp on ${shortTitle(object)}: ${object.no_grasp}.`));
  }
  return notes;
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
