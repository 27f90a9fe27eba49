// The three pictures of a frame: the image with its marks, depth, and the world from above.

const TARGET_COLOUR = "#50ff50";
const SHAPE_COLOUR = "#78e6ff";
const PLAN_WIDTH = 300;
const PLAN_HEIGHT = 200;
const PLAN_MARGIN = 22;
const WIDEST_STILL_PLAN = 5; // metres; a wider world is framed afresh at each frame

function path(lines, colour, width, more = {}) {
  const d = lines.map(points => `M${points.join("L")}`).join("");
  return svg("path", { d, stroke: colour, "stroke-width": width, fill: "none", ...more });
}

const ring = points => [...points, points[0]];
const edged = (lines, colour, width) => [path(lines, "#000", width + 2), path(lines, colour, width)];

function rectangle([x, y, width, height], margin) {
  const [left, right] = [x - margin, x + width + margin];
  const [top, bottom] = [y - margin, y + height + margin];
  return ring([[left, top], [right, top], [right, bottom], [left, bottom]]);
}

// The image

function drawScene(frame, chosen) {
  const [width, height] = frame.size;
  for (const picture of [$("scene"), $("depth-picture")]) picture.style.aspectRatio = `${width} / ${height}`;
  $("image").src = frame.image;
  $("saliency").hidden = !(frame.saliency && $("show-saliency").checked);
  if (frame.saliency) $("saliency").src = frame.saliency;
  const objects = $("show-objects").checked ? frame.objects : [];
  $("marks").setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  $("marks").replaceChildren(
    ...($("show-attention").checked ? attentionMarks(frame) : []),
    ...objects.flatMap(object => objectMarks(object, frame, chosen)),
  );
  $("labels").replaceChildren(...objects.map(object => label(object, frame, chosen)));
  writeMeasures(objectIn(frame, chosen), height);
}

/** On the picture, so that they are on the screen whenever it is, and at the edge that is further from the object. */
function writeMeasures(object, imageHeight) {
  $("measures").hidden = !object;
  if (!object) return;
  const [, top, , height] = object.window;
  $("measures").classList.toggle("above", top + height / 2 > imageHeight / 2);
  $("measures").replaceChildren(
    element("strong", "", `${title(object)}: ${metres(Math.hypot(...object.center))} away.`),
    " ",
    whole(`Size ${sizeText(object)} cm.`),
    " ",
    whole(`Centre ${centreText(object)} m.`),
    object.in_world ? "" : " Not in the world yet.",
  );
}

function attentionMarks(frame) {
  const dots = frame.fixations.map(([cx, cy], order) =>
    svg("circle", { cx, cy, r: frame.size[0] / (order ? 200 : 55), fill: "none", stroke: "#fff", "stroke-width": 2 }));
  const scanPath = frame.fixations.length ? edged([frame.fixations], "#fff", 1) : [];
  return [path(frame.shapes.map(ring), SHAPE_COLOUR, 1), ...scanPath, ...dots];
}

function objectMarks(object, frame, chosen) {
  const marks = [
    path(object.outlines.map(ring), "none", 0, { fill: object.colour, "fill-opacity": 0.3 }),
    path(object.edges, object.colour, 1.2),
  ];
  if (object.id === chosen) marks.push(...edged([rectangle(object.window, 6)], "#fff", 2));
  if (object.id === targetOf(frame)) {
    marks.push(path([rectangle(object.window, 3)], TARGET_COLOUR, 2));
    if (frame.grasp) marks.push(...edged([frame.grasp.outline], TARGET_COLOUR, 3));
  }
  return marks;
}

/** What has no name shows only its id, so that a crowd of labels does not hide the picture. */
function label(object, frame, chosen) {
  const text = object.name === "unknown" ? `${object.id}` : `${object.id} ${object.name}`;
  const made = element("span", object.id === chosen ? "chosen" : "", text);
  const across = object.window[0] / frame.size[0];
  made.style.setProperty("--tone", object.colour);
  if (across < 0.7) made.style.left = percent(across);
  else made.style.right = percent(1 - across - object.window[2] / frame.size[0]);
  made.style.top = `max(0px, ${percent(object.window[1] / frame.size[1])} - 18px)`;
  made.addEventListener("click", () => choose(object.id));
  return made;
}

// Depth

const depthScale = data.depth_scale;
const alongScale = length => Math.log(length / depthScale.near) / Math.log(depthScale.far / depthScale.near);
const metresOf = level => depthScale.level_zero * Math.exp(level / depthScale.levels_an_e_fold);
let depthWanted = null; // the frame whose depth was last asked for
let depthShown = null; // its size and levels, once they are decoded
let pointer = null; // across and down the picture, each 0 to 1

async function decodedLevels(depth) {
  const packed = Uint8Array.from(atob(depth.steps), character => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const levels = new Int16Array(await new Response(stream).arrayBuffer());
  for (let pixel = 1; pixel < levels.length; pixel++) levels[pixel] += levels[pixel - 1];
  return levels;
}

async function drawDepth(frame) {
  depthWanted = frame;
  $("depth").setAttribute("aria-busy", true);
  const levels = frame.depth && (await decodedLevels(frame.depth));
  if (depthWanted !== frame) return;
  depthShown = levels && { size: frame.depth.size, levels };
  $("depth").hidden = !levels;
  $("no-depth").hidden = Boolean(levels);
  if (levels) paintDepth(depthShown);
  showDistance();
  $("depth").setAttribute("aria-busy", false);
}

function paintDepth({ size: [width, height], levels }) {
  const picture = new ImageData(width, height);
  const last = depthScale.colours.length - 1;
  levels.forEach((level, pixel) => {
    if (!level) return;
    picture.data.set(depthScale.colours[Math.round(last * clamped(alongScale(metresOf(level)), 0, 1))], 4 * pixel);
    picture.data[4 * pixel + 3] = 255;
  });
  Object.assign($("depth"), { width, height });
  $("depth").getContext("2d").putImageData(picture, 0, 0);
}

function drawLegend() {
  const { near, far, colours } = depthScale;
  $("legend").hidden = !frames.some(frame => frame.spread);
  $("legend").style.background = `linear-gradient(to right, ${colours.map(rgb => `rgb(${rgb})`)})`;
  const ticks = [[0, `≤ ${metres(near)}`], [0.5, metres(Math.sqrt(near * far))], [1, `≥ ${metres(far)}`]];
  for (const [share, text] of ticks) {
    const tick = element("span", "", text);
    tick.style.left = percent(share);
    tick.style.transform = `translateX(${percent(-share)})`;
    $("legend").append(tick);
  }
}

function distanceAt([across, down]) {
  if (!depthShown) return "no depth";
  const [width, height] = depthShown.size;
  const column = clamped(Math.floor(across * width), 0, width - 1);
  const line = clamped(Math.floor(down * height), 0, height - 1);
  const level = depthShown.levels[line * width + column];
  return level ? metres(metresOf(level)) : "unknown";
}

function showDistance() {
  const distance = pointer && distanceAt(pointer);
  $("distance").textContent = pointer ? `Depth here: ${distance}` : "Point to read depth. Black is unknown.";
  for (const cross of document.querySelectorAll(".cross")) {
    cross.hidden = !pointer;
    if (!pointer) continue;
    const [across, down] = pointer;
    cross.style.left = percent(across);
    cross.style.top = percent(down);
    cross.firstChild.textContent = distance;
    cross.firstChild.style.transform =
      `translate(${across < 0.6 ? "10px" : "calc(-100% - 5px)"}, ${down > 0.2 ? "-120%" : "50%"})`;
  }
}

function followPointer(picture) {
  const point = event => {
    const box = picture.getBoundingClientRect();
    pointer = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    showDistance();
  };
  picture.addEventListener("pointermove", point);
  picture.addEventListener("pointerdown", point);
  picture.addEventListener("pointerleave", event => {
    if (event.pointerType === "touch") return; // a finger would hide the figure until it was lifted
    pointer = null;
    showDistance();
  });
}

// The world from above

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
    ...(plan.hand ? [path([plan.hand.map(placed)], "var(--target)", 2.5, { id: "hand" })] : []),
    cameraMark(plan.camera.map(placed)),
  );
  const axes = plan.fixed_frame === null ? "the camera looks up the page" : `${plan.fixed_frame}: x right, y up`;
  const leftOut = plan.count > plan.things.length ? ` The latest ${plan.things.length} of ${plan.count} objects.` : "";
  const key = plan.count ? "Dashed is remembered." : "No object is confirmed.";
  $("plan-caption").textContent = `From above (${axes}), on a ${step}\u00a0m grid. ${key}${leftOut}`;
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
  const ahead = placed(thing.center.map((value, axis) => value + thing.velocity[axis]));
  const look = thing.unseen ? { "fill-opacity": 0.15, "stroke-dasharray": "3 3" } : { "fill-opacity": 0.7 };
  const edge = isChosen ? "var(--ink)" : thing.colour;
  const tip = `${thing.id} ${thing.name}${thing.unseen ? `, last seen ${thing.unseen.toFixed(1)} s ago` : ""}`;
  const made = svg(
    "g",
    { class: "thing", "data-track": thing.id },
    svg("title", {}, tip),
    path([ring(thing.outline.map(placed))], edge, isChosen ? 2.5 : 1.5, { fill: thing.colour, ...look }),
    path([[[x, y], ahead]], "var(--ink)", 1.5),
  );
  if (!thing.unseen || isChosen) made.append(svg("text", { x, y: y - 5, "text-anchor": "middle" }, thing.id));
  made.addEventListener("click", () => choose(thing.id));
  return made;
}
