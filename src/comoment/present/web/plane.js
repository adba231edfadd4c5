// Lays out a flat chart: margins that fit its labels, then its axes.
/** @import { Box, Chart, Frame, Scale, Shape } from "./types.js" */
import { pathThrough, shape } from "./dom.js";
import { shareAlong, ticksOf, valueAlong } from "./scales.js";

const MOST_LISTED_ROWS = 40;
const SLANT_DEGREES = 50;

/**
 * @param {Chart} chart
 * @param {Pick<Frame, "width" | "em" | "measure">} page
 * @returns {Frame}
 */
export function planeFrame(chart, page) {
  const { width, em, measure } = page;
  const { x, y } = chart;
  const longestName = Math.min(Math.max(0.34 * width, 5 * em), 16 * em);
  const yTicks = (/** @type {number} */ height) =>
    ticksOf(y, height / (y.categories.length ? 1.1 * em : 3.6 * em)).map((tick) => ({
      ...tick,
      text: y.categories.length ? shortened(tick.text, longestName, measure) : tick.text,
    }));
  const widest = (/** @type {{text: string}[]} */ ticks) =>
    Math.max(0, ...ticks.map((tick) => measure(tick.text)));
  const titleRoom = (/** @type {Scale} */ scale) => (scale.title && !scale.hidden ? 1.6 * em : 0);

  const right = x.hidden ? 1 : em;
  const roughHeight = plotSize(chart, width - 4 * em, em)[1];
  // A floor under the margin keeps the plot still while its tick labels come and go.
  const margin = y.hidden ? 1 : Math.max(widest(yTicks(roughHeight)), 1.9 * em) + 0.8 * em;
  let left = margin + titleRoom(y);
  const room = plotSize(chart, width - left - right, em)[0] / Math.max(x.categories.length, 1);
  const slanted = x.categories.some((name) => measure(name) + 0.4 * em > room) && !x.hidden;
  const slant = (SLANT_DEGREES * Math.PI) / 180;
  const longestSlanted = Math.min(longestName, 11 * em);
  if (slanted) {
    const overhang = Math.min(measure(x.categories[0]), longestSlanted) * Math.cos(slant);
    left = Math.max(left, overhang + em - room / 2);
  }
  const [across, up] = plotSize(chart, width - left - right, em);
  const plot = {
    left: Math.round(left + (width - left - right - across) / 2),
    top: Math.round(y.hidden ? 1 : 0.6 * em),
    width: across,
    height: up,
  };

  let xTicks = ticksOf(x, across / (x.categories.length ? (slanted ? 1.35 * em : 1) : 5.5 * em));
  if (slanted) {
    xTicks = xTicks.map((tick) => ({
      ...tick,
      text: shortened(tick.text, longestSlanted, measure),
    }));
  } else if (!x.categories.length && widest(xTicks) > 3.6 * em) {
    xTicks = ticksOf(x, across / (1.25 * widest(xTicks) + 1.5 * em));
  }
  const below = x.hidden ? 1 : slanted ? widest(xTicks) * Math.sin(slant) + 1.4 * em : 1.7 * em;
  const height = Math.ceil(plot.top + up + below + titleRoom(x));

  const project = planeProjection(chart, plot);
  const bottom = plot.top + up;
  /** @type {Shape[]} */
  const labels = [];
  /** @type {string[]} */
  const grid = [];
  for (const { value, text } of xTicks) {
    const at = project(value, y.domain[0], 0)[0];
    const half = measure(text) / 2;
    const place = slanted
      ? { transform: `translate(${at + 0.3 * em} ${bottom + 0.8 * em})rotate(${-SLANT_DEGREES})` }
      : { x: Math.min(Math.max(at, half), width - half), y: bottom + 1.3 * em };
    labels.push(shape("text", { ...place, "text-anchor": slanted ? "end" : "middle" }, text));
    if (!x.categories.length) grid.push(`M${Math.round(at) + 0.5} ${plot.top}v${up}`);
  }
  const rows = yTicks(roughHeight);
  const snug = Math.min(em, (0.92 * up) / rows.length);
  for (const { value, text } of rows) {
    const at = project(x.domain[0], value, 0)[1];
    const place = { x: plot.left - 0.5 * em, y: at + 0.35 * snug, "font-size": snug };
    labels.push(shape("text", { ...place, "text-anchor": "end" }, text));
    if (!y.categories.length) grid.push(`M${plot.left} ${Math.round(at) + 0.5}h${across}`);
  }
  if (titleRoom(x)) {
    const text = shortened(x.title, width, measure);
    const middle = Math.min(plot.left + across / 2, width - measure(text) / 2);
    labels.push(shape("text", { class: "cm-axis-title", x: middle, y: height - 0.35 * em }, text));
  }
  if (titleRoom(y)) {
    const text = shortened(y.title, height, measure);
    const middle = Math.max(plot.top + up / 2, measure(text) / 2);
    const transform = `translate(${plot.left - margin - 0.55 * em} ${middle})rotate(-90)`;
    labels.push(shape("text", { class: "cm-axis-title", transform }, text));
  }
  const baseline = pathThrough([
    [plot.left, bottom + 0.5],
    [plot.left + across, bottom + 0.5],
  ]);
  const guides = [
    shape("path", { class: "cm-grid", d: grid.join("") }),
    shape("path", { class: "cm-axis", d: x.hidden || x.categories.length ? "" : baseline }),
    ...labels,
  ];
  /** @type {Frame["invert"]} */
  const invert = (pixelLeft, pixelTop) => [
    valueAlong(x, (pixelLeft - plot.left) / across),
    valueAlong(y, (bottom - pixelTop) / up),
  ];
  return { ...page, height, plot, project, invert, guides };
}

/**
 * @param {Chart} chart
 * @param {number} available
 * @param {number} em
 */
function plotSize({ aspect, equal, y }, available, em) {
  const across = Math.max(available, em);
  if (equal) {
    const tallest = Math.max(38, Math.min(1.3 * y.categories.length, 56)) * em;
    const fitted = Math.min(across, tallest / aspect);
    return [fitted, fitted * aspect];
  }
  const rows = y.categories.length <= MOST_LISTED_ROWS ? y.categories.length : 0;
  const least = rows ? 1.5 * rows * em : Math.min(15 * em, 1.4 * aspect * across);
  const most = rows ? Math.min(3 * rows, 34) * em : 34 * em;
  return [across, Math.round(Math.max(Math.min(across * aspect, most), least))];
}

/**
 * @param {Chart} chart
 * @param {Box} plot
 * @returns {Frame["project"]}
 */
function planeProjection(chart, { left, top, width, height }) {
  const [alongX, alongY] = [shareAlong(chart.x), shareAlong(chart.y)];
  return (x, y) => [left + alongX(x) * width, top + (1 - alongY(y)) * height, 0];
}

/**
 * Cut from the middle, because long names tend to differ at their ends.
 * @param {string} text
 * @param {number} room
 * @param {Frame["measure"]} measure
 */
export function shortened(text, room, measure) {
  if (measure(text) <= room) return text;
  const letters = [...text];
  for (let kept = Math.min(letters.length - 1, Math.ceil(room / 3)); kept > 1; kept--) {
    const head = Math.ceil(kept / 2);
    const cut = `${letters.slice(0, head).join("")}…${letters.slice(head - kept).join("")}`;
    if (measure(cut) <= room) return cut;
  }
  return "…";
}
