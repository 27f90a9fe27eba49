// The camera's two pictures of a frame: the image with its marks, and depth.

const TARGET_COLOUR = "#50ff50";
const GRASP_COLOUR = "#fff"; // tracks take every hue
const SHAPE_COLOUR = "#78e6ff";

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
    if (frame.grasp) marks.push(...edged([frame.grasp.outline], GRASP_COLOUR, 2));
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
