// Lays out a chart with three scales: a box seen from an angle, with its far walls ruled.
/** @import { Chart, Frame, Page, Scale, Shape } from "./types.js" */
import { pathThrough, shape } from "./dom.js";
import { shareAlong, ticksOf } from "./scales.js";
import { shortened } from "./wording.js";

/**
 * @param {Chart} chart
 * @param {Scale} zScale
 * @param {number[]} angles The azimuth and elevation, in degrees.
 * @param {Page} page
 * @returns {Frame}
 */
export function spaceFrame(chart, zScale, angles, page) {
  const { width, em } = page;
  const scales = [chart.x, chart.y, zScale];
  const [azimuth, elevation] = angles.map((degrees) => (degrees * Math.PI) / 180);
  const [cosA, sinA] = [Math.cos(azimuth), Math.sin(azimuth)];
  const [cosE, sinE] = [Math.cos(elevation), Math.sin(elevation)];
  const tall = chart.equal ? 1 : 0.7;
  // Sized for the box's diagonal, so that it does not swell and shrink as it turns.
  const side = Math.max(Math.min((width - 8 * em) / Math.SQRT2, 22 * em), em);
  const height = Math.round(side * Math.hypot(Math.SQRT2, tall) * 0.88 + 3.5 * em);

  /** A point of the unit cube, on the screen. */
  const seen = (/** @type {number[]} */ [u, v, w]) => {
    const [x, y, z] = [u - 0.5, v - 0.5, (w - 0.5) * tall];
    const toward = x * cosA + y * sinA;
    return [
      width / 2 + em + side * (y * cosA - x * sinA),
      height / 2 - em - side * (z * cosE - toward * sinE),
      toward * cosE + z * sinE,
    ];
  };
  const far = [cosA > 0 ? 0 : 1, sinA > 0 ? 0 : 1, sinE >= 0 ? 0 : 1];
  const near = far.map((end) => 1 - end);
  const sideways = [
    [far[0], near[1], 0],
    [near[0], far[1], 0],
  ];
  // Each axis is labelled along an edge of the box's outline.
  const edges = [
    [0, near[1], far[2]],
    [near[0], 0, far[2]],
    sideways[seen(sideways[0])[0] < seen(sideways[1])[0] ? 0 : 1],
  ];
  const shares = scales.map(shareAlong);
  const middle = seen([0.5, 0.5, 0.5]);

  /** @type {Shape[]} */
  const guides = [];
  scales.forEach((scale, axis) => {
    const [next, last] = [(axis + 1) % 3, (axis + 2) % 3];
    const across = (/** @type {number} */ share) =>
      [far.with(next, near[next]), far, far.with(last, near[last])].map((corner) =>
        seen(corner.with(axis, share)),
      );
    const [start, end] = [0, 1].map((share) => seen(edges[axis].with(axis, share)));
    const length = Math.hypot(end[0] - start[0], end[1] - start[1]);
    const ticks = ticksOf(scale, length / (4 * em));
    const rulings = [0, 1, ...ticks.map((tick) => shares[axis](tick.value))].map(across);
    guides.push(shape("path", { class: "cm-grid", d: rulings.map(pathThrough).join("") }));
    guides.push(shape("path", { class: "cm-axis", d: pathThrough([start, end]) }));
    if (length < 3 * em) return;
    // Labels at the corners would collide with those of the next axis.
    const spots = ticks
      .map(({ value, text }) => ({ text, share: shares[axis](value) }))
      .filter(({ share }) => axis === 2 || Math.abs(share - near[axis]) * length >= 0.6 * em)
      .map(({ text, share }) => ({ text, at: seen(edges[axis].with(axis, share)) }));
    guides.push(...edgeLabels(scale.title, spots, [start, end], middle, page));
  });

  return {
    ...page,
    height,
    plot: { left: 0, top: 0, width, height },
    project: (x, y, z) => seen([shares[0](x), shares[1](y), shares[2](z)]),
    invert: () => [Number.NaN, Number.NaN],
    guides,
  };
}

/**
 * An axis's ticks and title, on the side of its edge that faces away from the box's middle.
 * @param {string} title
 * @param {{text: string, at: number[]}[]} spots
 * @param {number[][]} edge
 * @param {number[]} middle
 * @param {Page} page
 */
function edgeLabels(title, spots, [start, end], middle, { em, measure }) {
  const length = Math.hypot(end[0] - start[0], end[1] - start[1]);
  const centre = [0, 1].map((axis) => (start[axis] + end[axis]) / 2);
  const normal = [(start[1] - end[1]) / length, (end[0] - start[0]) / length];
  const facing = normal[0] * (centre[0] - middle[0]) + normal[1] * (centre[1] - middle[1]);
  const [outX, outY] = normal.map((part) => (facing < 0 ? -part : part));
  const reach = (/** @type {string} */ text) =>
    Math.abs(outX) * measure(text) + Math.abs(outY) * em;
  const labels = spots.map(({ text, at: [left, top] }) => {
    const gap = 0.45 * em + reach(text) / 2;
    const place = { x: left + outX * gap, y: top + outY * gap + 0.35 * em };
    return shape("text", { ...place, "text-anchor": "middle" }, text);
  });
  const gap = 1.3 * em + Math.max(0, ...spots.map(({ text }) => reach(text)));
  const tilt = normal[1] ? (Math.atan(-normal[0] / normal[1]) * 180) / Math.PI : -90;
  const at = [Math.max(centre[0] + outX * gap, 0.6 * em), centre[1] + outY * gap];
  const transform = `translate(${at.join(" ")})rotate(${tilt})`;
  const words = shortened(title, length + 3 * em, measure);
  return [...labels, shape("text", { class: "cm-axis-title", transform, dy: "0.35em" }, words)];
}
