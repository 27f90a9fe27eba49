// The world from above.

const PLAN_WIDTH = 300;
const PLAN_HEIGHT = 200;
const PLAN_MARGIN = 40;
const WIDEST_STILL_PLAN = 5; // metres; a wider world is framed afresh at each frame
const SEEN = { "fill-opacity": 0.7 };
const REMEMBERED = { "fill-opacity": 0.15, "stroke-dasharray": "3 3" };
// The grasp's sign, in the plan's units.
const LEAST_OPENING = 16; // a narrower one is drawn so wide, or its fingers would merge
const FINGER_WIDTH = 10;
const ARROW_LENGTH = 24;
const LEAST_TILT = 0.25; // the sine of the approach's angle from upright, from which it has an arrow

function boundsOf(plans) {
  const bounds = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  for (const plan of plans) {
    for (const [x, y] of [...plan.camera, ...plan.things.flatMap(thing => thing.outline)]) {
      bounds.left = Math.min(bounds.left, x);
      bounds.right = Math.max(bounds.right, x);
      bounds.bottom = Math.min(bounds.bottom, y);
      bounds.top = Math.max(bounds.top, y);
    }
  }
  return bounds;
}

const wholeWorld = boundsOf(frames.map(frame => frame.plan).filter(Boolean));

function drawPlan(frame, chosen) {
  const plan = frame.plan;
  $("plan").setAttribute("viewBox", `0 0 ${PLAN_WIDTH} ${PLAN_HEIGHT}`);
  $("plan").replaceChildren();
  $("plan-caption").textContent = "";
  if (!plan) return;
  const isSmall = Math.max(wholeWorld.right - wholeWorld.left, wholeWorld.top - wholeWorld.bottom) < WIDEST_STILL_PLAN;
  const { left, right, bottom, top } = isSmall ? wholeWorld : boundsOf([plan]);
  const scale = Math.min(
    (PLAN_WIDTH - PLAN_MARGIN) / Math.max(right - left, 0.6),
    (PLAN_HEIGHT - PLAN_MARGIN) / Math.max(top - bottom, 0.6),
  );
  const placed = ([x, y]) => [
    PLAN_WIDTH / 2 + scale * (x - (left + right) / 2),
    PLAN_HEIGHT / 2 - scale * (y - (top + bottom) / 2),
  ];
  const step = [0.1, 0.25, 0.5, 1, 5, 25].find(length => length * scale > 25) ?? 100;
  $("plan").append(
    grid(placed([0, 0]), step * scale),
    ...plan.things.map(thing => thingMark(thing, placed, thing.id === chosen)),
    ...(plan.hand ? [handMark(plan.hand, placed, scale)] : []),
    cameraMark(plan.camera.map(placed)),
  );
  const axes = plan.fixed_frame === null ? "the camera looks up the page" : `${plan.fixed_frame}: x right, y up`;
  $("plan-caption").textContent = `From above (${axes}), on a ${step}\u00a0m grid.`;
  $("plan").append(svg("text", { x: 4, y: 13 }, whatIsLeftOut(plan)));
}

function whatIsLeftOut({ count, things }) {
  if (!count) return "No object is confirmed.";
  return count > things.length ? `The latest ${things.length} of ${count} objects.` : "";
}

function drawPlanKey() {
  const entry = (name, ...marks) =>
    element("span", "whole", svg("svg", { viewBox: "-13 -8 26 16", "aria-hidden": true }, ...marks), name);
  const square = [rectangle([-6, -6, 12, 12], 0)];
  const entries = [
    entry("seen", path(square, "var(--quiet)", 1.5, { fill: "var(--quiet)", ...SEEN })),
    entry("remembered", path(square, "var(--quiet)", 1.5, { fill: "var(--quiet)", ...REMEMBERED })),
    entry("motion in 1 s", path([[[-8, 0], [8, 0]]], "var(--ink)", 1.5)),
  ];
  if (frames.some(frame => frame.plan?.hand)) {
    entries.push(entry("grasp's fingers", ...fingers([-8, 0], [8, 0])), entry("its way in", ...arrow([-9, 0], [9, 0])));
  }
  $("plan-key").append(...entries);
}

const along = ([x, y], [right, down], length) => [x + right * length, y + down * length];

function direction([x, y], [toX, toY]) {
  const angle = Math.atan2(toY - y, toX - x);
  return [Math.cos(angle), Math.sin(angle)];
}

/** A bar at each of two places, and a thin line along which they close. */
function fingers(one, other) {
  const [right, down] = direction(one, other);
  const bars = [one, other].map(tip => [-0.5, 0.5].map(side => along(tip, [-down, right], side * FINGER_WIDTH)));
  return [path([[one, other]], "var(--ink)", 1, { class: "closing" }), ...edged(bars, GRASP_COLOUR, 2.5)];
}

function arrow(tail, tip) {
  const [right, down] = direction(tail, tip);
  const [one, other] = [-4, 4].map(side => along(along(tip, [right, down], -5), [-down, right], side));
  return edged([[tail, tip], [one, tip, other]], GRASP_COLOUR, 1.5);
}

/** A sign, since the hand's own outline is too small to read here. A hand that comes straight down has no arrow. */
function handMark({ center, opening, closing, approach }, placed, scale) {
  const middle = placed(center);
  const onPage = ([x, y]) => [x, -y];
  const half = Math.max(opening * scale, LEAST_OPENING) / 2;
  const tips = [-half, half].map(length => along(middle, onPage(closing), length));
  const made = svg("g", { id: "hand" }, ...fingers(...tips));
  if (Math.hypot(...approach) > LEAST_TILT) {
    const inwards = direction([0, 0], onPage(approach));
    const tip = along(middle, inwards, -FINGER_WIDTH);
    made.append(svg("g", { class: "approach" }, ...arrow(along(tip, inwards, -ARROW_LENGTH), tip)));
  }
  return made;
}

function grid([originX, originY], step) {
  const lines = [];
  for (let x = originX % step; x < PLAN_WIDTH; x += step) lines.push([[x, 0], [x, PLAN_HEIGHT]]);
  for (let y = originY % step; y < PLAN_HEIGHT; y += step) lines.push([[0, y], [PLAN_WIDTH, y]]);
  return path(lines, "var(--line)", 0.5);
}

function cameraMark([lens, ...corners]) {
  const lines = corners.length ? [ring(corners), ...corners.map(corner => [lens, corner])] : [];
  const dot = svg("circle", { cx: lens[0], cy: lens[1], r: 4, fill: "var(--ink)" });
  const name = svg("text", { x: lens[0] + 9, y: lens[1] + 8 }, "camera");
  return svg("g", { id: "camera" }, path(lines, "var(--quiet)", 1), dot, name);
}

/** A moving thing has a line to where it will be in a second. */
function thingMark(thing, placed, isChosen) {
  const [x, y] = placed(thing.center);
  const outline = thing.outline.map(placed);
  const ahead = placed(thing.center.map((value, axis) => value + thing.velocity[axis]));
  const look = thing.unseen ? REMEMBERED : SEEN;
  const edge = isChosen ? "var(--ink)" : thing.colour;
  const tip = `${thing.id} ${thing.name}${thing.unseen ? `, last seen ${thing.unseen.toFixed(1)} s ago` : ""}`;
  const made = svg(
    "g",
    { class: "thing", "data-track": thing.id },
    svg("title", {}, tip),
    path([ring(outline)], edge, isChosen ? 2.5 : 1.5, { fill: thing.colour, ...look }),
  );
  if (thing.speed) made.append(path([[[x, y], ahead]], "var(--ink)", 1.5));
  const above = Math.min(...outline.map(([, down]) => down)) - 5; // clear of a grasp's fingers
  if (!thing.unseen || isChosen) made.append(svg("text", { x, y: above, "text-anchor": "middle" }, thing.id));
  made.addEventListener("click", () => choose(thing.id));
  return made;
}
