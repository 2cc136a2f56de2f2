"use strict";
// Plays back the frames that playback.py wrote into the page.

const FRAME_MS = 50;
const ELEVATION = 0.45; // rad: a solid scene is seen from a little above
const AXES = { length: 0.2, label: 0.26, textScale: 0.005 };

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("frames").textContent);
const corner = run.solid ? [-0.82, 0.88] : [-1.07, 1.07];
const slider = byId("slider");
const turn = byId("turn");
const play = byId("play");
let timer = null;

function project([x, y, z]) {
  if (!run.solid) return [x, -y];
  const angle = (turn.value * Math.PI) / 180;
  const across = x * Math.cos(angle) - y * Math.sin(angle);
  const away = x * Math.sin(angle) + y * Math.cos(angle);
  return [across, -z * Math.cos(ELEVATION) - away * Math.sin(ELEVATION)];
}

const line = (points) => "M" + points.map(project).join("L");
const dots = (points) => points.map((point) => `M${project(point)}h0.0001`).join("");

// Lines through the origin's multiples of the spacing, on a floor at the height of the base.
function gridLines() {
  const floor = run.frames[0].arm[0][2];
  const lines = [];
  for (const axis of [0, 1]) {
    const first = run.origin[axis] - Math.floor((run.origin[axis] + 1) / run.grid) * run.grid;
    for (let at = first; at <= 1; at += run.grid) {
      lines.push(line([-1, 1].map((end) => (axis ? [end, at, floor] : [at, end, floor]))));
    }
  }
  return lines.join("");
}

// The directions of x, y and z, in a corner where they cover nothing.
function drawAxes() {
  const along = (axis, length) =>
    project([0, 1, 2].map((k) => length * (k === axis))).map((at, k) => at + corner[k]);
  const axes = run.solid ? [0, 1, 2] : [0, 1];
  byId("axes").setAttribute("d", axes.map((k) => `M${corner}L${along(k, AXES.length)}`).join(""));
  for (const axis of axes) {
    const label = byId(`axis-${axis}`);
    label.textContent = "xyz"[axis];
    label.setAttribute("transform", `translate(${along(axis, AXES.label)}) scale(${AXES.textScale})`);
  }
}

function draw() {
  const frame = run.frames[slider.valueAsNumber];
  const past = run.frames.slice(0, slider.valueAsNumber + 1);
  const readings = (state) => past.filter((f) => f.state === state).map((f) => f.reading);
  const shapes = {
    grid: gridLines(),
    used: dots(readings("used")),
    rejected: dots(readings("rejected")),
    missing: dots(past.filter((f) => f.state === "missing").map((f) => f.arm.at(-1))),
    links: line(frame.arm),
    hinges: dots(frame.arm.slice(1, -1)),
    base: dots(run.links ? frame.arm.slice(0, 1) : []),
    tip: dots(frame.arm.slice(-1)),
  };
  for (const [id, shape] of Object.entries(shapes)) byId(id).setAttribute("d", shape);
  drawAxes();
  byId("caption").textContent = frame.caption;
  for (const [joint, row] of [...byId("joints").rows].entries()) {
    row.querySelector("meter").value = frame.shares[joint];
    row.querySelector(".value").textContent = frame.joints[joint];
  }
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function start() {
  if (slider.value === slider.max) slider.value = 0;
  play.textContent = "Pause";
  timer = setInterval(() => {
    slider.stepUp();
    draw();
    if (slider.value === slider.max) pause();
  }, FRAME_MS);
}

play.addEventListener("click", () => (timer === null ? start() : pause()));
slider.addEventListener("input", pause);
slider.addEventListener("input", draw);
turn?.addEventListener("input", draw);
// After Back, a browser may put the sliders where they were once this script has run.
addEventListener("pageshow", draw);
draw();
