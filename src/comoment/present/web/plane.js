// Lays out a flat chart: margins that fit its labels, then its axes.
/** @import { Box, Chart, Frame, Page, Scale, Shape, Tick } from "./types.js" */
import { shape } from "./dom.js";
import { shareAlong, ticksOf, valueAlong } from "./scales.js";
import { shortened } from "./wording.js";

const MOST_LISTED_ROWS = 40;
const SLANT_DEGREES = 50;

/**
 * @typedef {object} PlaneLayout
 * @property {Box} plot
 * @property {number} height Of the whole picture.
 * @property {number} margin The width of the y labels.
 * @property {boolean} slanted Whether the x labels are.
 * @property {(Tick & {at: number})[]} columns The x ticks, each at its pixel.
 * @property {(Tick & {at: number})[]} rows
 */

/**
 * @param {Chart} chart
 * @param {Page} page
 * @returns {Frame}
 */
export function planeFrame(chart, page) {
  const layout = planeLayout(chart, page);
  const { left, top, width, height } = layout.plot;
  const [alongX, alongY] = [shareAlong(chart.x), shareAlong(chart.y)];
  return {
    ...page,
    height: layout.height,
    plot: layout.plot,
    project: (x, y) => [left + alongX(x) * width, top + (1 - alongY(y)) * height, 0],
    invert: (pixelLeft, pixelTop) => [
      valueAlong(chart.x, (pixelLeft - left) / width),
      valueAlong(chart.y, (top + height - pixelTop) / height),
    ],
    guides: [...planeRulings(chart, layout), ...planeLabels(chart, layout, page)],
  };
}

/**
 * @param {Scale} scale
 * @returns {boolean}
 */
function showsTitle({ title, hidden }) {
  return Boolean(title) && !hidden;
}

/**
 * The plot's box, with margins that fit the ticks' labels.
 * @param {Chart} chart
 * @param {Page} page
 * @returns {PlaneLayout}
 */
function planeLayout(chart, page) {
  const { width, em, measure } = page;
  const { x, y } = chart;
  const longestName = Math.min(Math.max(0.34 * width, 5 * em), 16 * em);
  const yTicks = (/** @type {number} */ height) =>
    ticksOf(y, height / (y.categories.length ? 1.1 * em : 3.6 * em)).map((tick) => ({
      ...tick,
      text: y.categories.length ? shortened(tick.text, longestName, measure) : tick.text,
    }));
  const widest = (/** @type {Tick[]} */ ticks) =>
    Math.max(0, ...ticks.map((tick) => measure(tick.text)));
  const titleRoom = (/** @type {Scale} */ scale) => (showsTitle(scale) ? 1.6 * em : 0);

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
  const [alongX, alongY] = [shareAlong(x), shareAlong(y)];
  const columns = xTicks.map((tick) => ({ ...tick, at: plot.left + alongX(tick.value) * across }));
  const rows = yTicks(roughHeight).map((tick) => ({
    ...tick,
    at: plot.top + (1 - alongY(tick.value)) * up,
  }));
  return { plot, height, margin, slanted, columns, rows };
}

/**
 * @param {Chart} chart
 * @param {PlaneLayout} layout
 */
function planeRulings({ x, y }, { plot, columns, rows }) {
  const { left, top, width, height } = plot;
  const grid = [
    ...(x.categories.length ? [] : columns).map(
      ({ at }) => `M${Math.round(at) + 0.5} ${top}v${height}`,
    ),
    ...(y.categories.length ? [] : rows).map(
      ({ at }) => `M${left} ${Math.round(at) + 0.5}h${width}`,
    ),
  ];
  const baseline = x.hidden || x.categories.length ? "" : `M${left} ${top + height + 0.5}h${width}`;
  return [
    shape("path", { class: "cm-grid", d: grid.join("") }),
    shape("path", { class: "cm-axis", d: baseline }),
  ];
}

/**
 * @param {Chart} chart
 * @param {PlaneLayout} layout
 * @param {Page} page
 * @returns {Shape[]}
 */
function planeLabels({ x, y }, { plot, height, margin, slanted, columns, rows }, page) {
  const { width, em, measure } = page;
  const bottom = plot.top + plot.height;
  const labels = columns.map(({ at, text }) => {
    const half = measure(text) / 2;
    const place = slanted
      ? { transform: `translate(${at + 0.3 * em} ${bottom + 0.8 * em})rotate(${-SLANT_DEGREES})` }
      : { x: Math.min(Math.max(at, half), width - half), y: bottom + 1.3 * em };
    return shape("text", { ...place, "text-anchor": slanted ? "end" : "middle" }, text);
  });
  const snug = Math.min(em, (0.92 * plot.height) / rows.length);
  for (const { at, text } of rows) {
    const place = { x: plot.left - 0.5 * em, y: at + 0.35 * snug, "font-size": snug };
    labels.push(shape("text", { ...place, "text-anchor": "end" }, text));
  }
  if (showsTitle(x)) {
    const text = shortened(x.title, width, measure);
    const middle = Math.min(plot.left + plot.width / 2, width - measure(text) / 2);
    labels.push(shape("text", { class: "cm-axis-title", x: middle, y: height - 0.35 * em }, text));
  }
  if (showsTitle(y)) {
    const text = shortened(y.title, height, measure);
    const middle = Math.max(plot.top + plot.height / 2, measure(text) / 2);
    const transform = `translate(${plot.left - margin - 0.55 * em} ${middle})rotate(-90)`;
    labels.push(shape("text", { class: "cm-axis-title", transform }, text));
  }
  return labels;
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
