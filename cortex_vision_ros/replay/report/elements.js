// The data, and small things that every part of the page is made of. Text only ever goes in as text.

const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const frames = data.frames;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS($("plan").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

function note(tone, heading, ...children) {
  return element("div", `note ${tone}`, element("strong", "", heading), " ", ...children);
}

function swatch(colour) {
  const made = element("span", "swatch");
  made.style.setProperty("--tone", colour);
  return made;
}

function row(name, ...numbers) {
  return element("tr", "", element("td", "", ...name), ...numbers.map(text => element("td", "number", text)));
}

const whole = text => element("span", "whole", text);
const counted = (count, noun) => `${count.toLocaleString("en")}\u00a0${noun}${count === 1 ? "" : "s"}`;
const seconds = place => `${place.elapsed.toFixed(2)}\u00a0s`;
const metres = length => `${length.toFixed(length < 10 ? 2 : 1)}\u00a0m`;
const milliseconds = time => time?.toFixed(time < 100 ? 1 : 0) ?? "";
const centreText = object => object.center.map(value => value.toFixed(3)).join(", ");
const sizeText = object => object.size.map(value => (100 * value).toFixed(1)).join("×");
const percent = share => `${100 * share}%`;
const clamped = (value, least, most) => Math.min(Math.max(value, least), most);

function period(first, last) {
  return first.index === last.index ? seconds(first) : `${first.elapsed.toFixed(2)} to ${seconds(last)}`;
}

const title = ({ id, name }) => `#${id}\u00a0${name}`;
const objectIn = (frame, id) => frame.objects.find(object => object.id === id);
const targetOf = frame => frame.matches[0]?.id;

function shortTitle({ id, name = "unknown" }) {
  if (!id) return "a patch of a surface"; // it can match a colour or a shape, and has no track
  return name === "unknown" ? `#${id}` : title({ id, name });
}

function nearestFrame(index, candidates = frames) {
  const distance = frame => Math.abs(frame.index - index);
  return candidates.reduce((best, frame) => (distance(frame) < distance(best) ? frame : best), candidates[0]);
}

/** A timeline. Each layer has a tone and spans; `onPick` is given the index of the frame that was clicked. */
function lane(layers, onPick) {
  const made = element("div", "lane");
  for (const { tone, spans } of layers) {
    for (const [start, stop, share] of spans) {
      const bar = element("div", "");
      bar.style.setProperty("--tone", tone);
      bar.style.left = percent(start / data.length);
      bar.style.width = percent((stop - start) / data.length);
      bar.style.opacity = 0.3 + 0.7 * share;
      made.append(bar);
    }
  }
  made.addEventListener("click", event => {
    const box = made.getBoundingClientRect();
    onPick(((event.clientX - box.left) / box.width) * data.length - 0.5);
  });
  return made;
}
