// Each kind of mark as SVG shapes: one for each of its elements, in order.
/** @import { Frame, Mark, Shape } from "./types.js" */
import { FARTHEST_PIXEL, pathThrough, shape } from "./dom.js";

/** @type {Record<string, number[]>} */
const DASH_PATTERNS = { dashed: [4, 2.5], dotted: [1, 2], dashdot: [5, 2, 1, 2] };

/**
 * Corners, as x and y in turn, of symbols that look as large as a circle of radius 1.
 * @type {Record<string, number[]>}
 */
const SYMBOL_CORNERS = {
  triangle: [0, -1.35, 1.2, 0.85, -1.2, 0.85],
  wedge: [0, 1.35, 1.2, -0.85, -1.2, -0.85],
  square: [-0.88, -0.88, 0.88, -0.88, 0.88, 0.88, -0.88, 0.88],
  diamond: [0, -1.3, 1.15, 0, 0, 1.3, -1.15, 0],
  plus: spokes(4, 0, [-0.33, 1.3, 0.33, 1.3, Math.PI / 4, 0.6]),
  cross: spokes(4, Math.PI / 4, [-0.33, 1.3, 0.33, 1.3, Math.PI / 4, 0.6]),
  star: spokes(5, -Math.PI / 2, [0, 1.55, Math.PI / 5, 0.7]),
};

/**
 * Corners that repeat around a centre.
 * @param {number} count
 * @param {number} start
 * @param {number[]} motif Angles and radii, in turn.
 */
function spokes(count, start, motif) {
  return Array.from({ length: count }, (_, spoke) =>
    motif.map((_, index) => {
      const angle = start + (2 * Math.PI * spoke) / count + motif[index - (index % 2)];
      return motif[index | 1] * (index % 2 ? Math.sin(angle) : Math.cos(angle));
    }),
  ).flat();
}

/**
 * Path data for a symbol centred on the pen.
 * @param {string} name
 * @param {number} radius
 */
export function symbolPath(name, radius) {
  const corners = SYMBOL_CORNERS[name];
  if (!corners) {
    const arc = `a${radius} ${radius} 0 1 0 `;
    return `m${-radius} 0${arc}${2 * radius} 0${arc}${-2 * radius} 0z`;
  }
  const steps = corners.map((part, index) => radius * (part - (corners[index - 2] ?? 0)));
  return `m${steps.map((step) => step.toFixed(2)).join(" ")}z`;
}

/** @param {Pick<Mark, "width" | "dash">} mark */
export function strokeStyle({ width = 0, dash = "solid" }) {
  const pattern = DASH_PATTERNS[dash]?.map((length) => length * Math.max(width, 1.25));
  return { "stroke-width": width, "stroke-dasharray": pattern?.join(" ") };
}

/**
 * @param {Mark} mark
 * @param {number} index
 */
export function codeAt({ codes }, index) {
  return codes[index % codes.length];
}

/**
 * The pixel of each element, or of each one's second corner.
 * @param {Mark} mark
 * @param {Frame} frame
 */
export function pixelsOf(mark, frame, second = false) {
  const [x = [], y = [], z] = second ? [mark.x2, mark.y2, mark.z2] : [mark.x, mark.y, mark.z];
  return x.map((value, index) =>
    frame.project(value ?? Number.NaN, y[index] ?? Number.NaN, z ? (z[index] ?? Number.NaN) : 0),
  );
}

/**
 * A rule's two ends, the first being the top or the right one.
 * @param {Mark} mark
 * @param {Frame} frame
 */
export function ruleEnds(mark, { plot, project, invert }) {
  const [x, y] = invert(plot.left, plot.top);
  const [left, top] = project(
    mark.x ? (mark.x[0] ?? Number.NaN) : x,
    mark.y ? (mark.y[0] ?? Number.NaN) : y,
    0,
  );
  return [
    mark.x ? [left, plot.top] : [plot.left + plot.width, top],
    mark.x ? [left, plot.top + plot.height] : [plot.left, top],
  ];
}

/** @typedef {(mark: Mark, frame: Frame) => Shape} MarkPainter */

/** @type {MarkPainter} */
function pointShapes(mark, frame) {
  const { size = 3, hollow, colors, shapes } = mark;
  const symbols = colors.map((_, code) => symbolPath(shapes[code] ?? mark.shape, size));
  const points = pixelsOf(mark, frame).map((pixel, index) => {
    // A cloud that creeps as one point is dragged is rewritten only where it is seen to move.
    const snapped = pixel.map((part) => Math.round(4 * part) / 4);
    const [code, start] = [codeAt(mark, index), pathThrough([snapped])];
    return shape("path", {
      d: start && start + symbols[code],
      [hollow ? "stroke" : "fill"]: colors[code],
    });
  });
  // A white rim keeps overlapping points apart, but is all that shows of a small one.
  const rim = size >= 3 ? { stroke: "#fff", "stroke-width": size / 5 } : {};
  const style = hollow
    ? { fill: "none", "stroke-width": 1.5, "stroke-opacity": mark.opacity }
    : { ...rim, "fill-opacity": mark.opacity, "stroke-opacity": mark.opacity };
  return shape("g", style, points);
}

/** @type {MarkPainter} */
function lineShapes(mark, frame) {
  const style = { ...strokeStyle(mark), stroke: mark.colors[0], "stroke-opacity": mark.opacity };
  return shape("g", { ...style, fill: "none" }, [
    shape("path", { d: pathThrough(pixelsOf(mark, frame)) }),
  ]);
}

/** @type {MarkPainter} */
function polygonShapes(mark, frame) {
  const [color, outline] = [mark.colors[0], pathThrough(pixelsOf(mark, frame))];
  const style = { ...strokeStyle(mark), stroke: color, fill: color, "fill-opacity": mark.opacity };
  return shape("g", style, [shape("path", { d: outline && `${outline}z` })]);
}

/** @type {MarkPainter} */
function segmentShapes(mark, frame) {
  const ends = pixelsOf(mark, frame, true);
  const segments = pixelsOf(mark, frame).map((start, index) => {
    const [color, end] = [mark.colors[codeAt(mark, index)], ends[index]];
    if (!mark.arrow) return shape("path", { d: pathThrough([start, end]), stroke: color });
    const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    const head = Math.min((5 + 2.2 * (mark.width ?? 1)) / Math.hypot(dx, dy), 0.6);
    const neck = [end[0] - head * dx, end[1] - head * dy];
    const barbs = [0.42, -0.42].map((out) => [
      neck[0] + out * head * dy,
      neck[1] - out * head * dx,
    ]);
    return shape("g", {}, [
      shape("path", { d: pathThrough([start, neck]), stroke: color }),
      shape("path", { d: pathThrough([end, ...barbs]), fill: color }),
    ]);
  });
  const opacity = { "stroke-opacity": mark.opacity, "fill-opacity": mark.opacity };
  return shape("g", { ...strokeStyle(mark), ...opacity }, segments);
}

/** @type {MarkPainter} */
function rectShapes(mark, frame) {
  const corners = pixelsOf(mark, frame, true);
  const near = (/** @type {number[]} */ pixel) =>
    pixel.map((part) => Math.min(Math.max(part, -FARTHEST_PIXEL), FARTHEST_PIXEL));
  const rects = pixelsOf(mark, frame).map((corner, index) => {
    const [[left, top], [right, bottom]] = [near(corner), near(corners[index])];
    const color = mark.colors[codeAt(mark, index)];
    const sides = `M${left} ${top}H${right}V${bottom}H${left}z`;
    const d = Number.isNaN(left + top + right + bottom) ? "" : sides;
    return shape("path", { d, fill: color, stroke: mark.width ? color : undefined });
  });
  return shape("g", { ...strokeStyle(mark), "fill-opacity": mark.opacity }, rects);
}

/** @type {MarkPainter} */
function ruleShapes(mark, frame) {
  const ends = ruleEnds(mark, frame);
  const parts = [shape("path", { d: pathThrough(ends), ...strokeStyle(mark) })];
  if (mark.draggable) {
    const grip = pathThrough([[0, 1].map((axis) => (ends[0][axis] + ends[1][axis]) / 2)]);
    parts.push(shape("path", { d: grip && grip + symbolPath("circle", 6), "stroke-width": 2.5 }));
  }
  const style = { stroke: mark.colors[0], "stroke-opacity": mark.opacity, fill: "#fff" };
  return shape("g", style, [shape("g", {}, parts)]);
}

/** @type {MarkPainter} */
function imageShapes(mark, frame) {
  const { rows = 1, columns = 1, text = [] } = mark;
  const [[left, top]] = pixelsOf(mark, frame);
  const [[right, bottom]] = pixelsOf(mark, frame, true);
  const [across, down] = [(right - left) / columns, (bottom - top) / rows];
  if (!Number.isFinite(across + down)) return shape("g");
  const picture = shape("image", {
    href: mark.pixels,
    width: columns,
    height: rows,
    transform: `matrix(${across} 0 0 ${down} ${left} ${top})`,
    class: mark.smooth ? undefined : "cm-cells",
    opacity: mark.opacity,
  });
  const widest = Math.max(0, ...text.map(frame.measure));
  const fit = Math.min((Math.abs(across) - 3) / widest, Math.abs(down) / (1.2 * frame.em), 1);
  const numbers = (fit < 0.7 ? [] : text).map((number, index) => {
    const x = left + ((index % columns) + 0.5) * across;
    const y = top + (Math.floor(index / columns) + 0.5) * down;
    return shape("text", { x, y, dy: "0.35em", fill: mark.colors[codeAt(mark, index)] }, number);
  });
  const style = { "text-anchor": "middle", "font-size": fit * frame.em };
  return shape("g", style, [picture, ...numbers]);
}

/** @type {MarkPainter} */
function surfaceShapes(mark, frame) {
  const { columns = 1 } = mark;
  const pixels = pixelsOf(mark, frame);
  const faces = [];
  for (let corner = 0, face = 0; corner + columns < pixels.length; corner++) {
    if ((corner + 1) % columns === 0) continue;
    const outline = [0, 1, columns + 1, columns].map((step) => pixels[corner + step]);
    const nearness = outline.reduce((sum, pixel) => sum + pixel[2], 0);
    const fill = mark.colors[codeAt(mark, face++)];
    if (Number.isFinite(nearness)) faces.push({ nearness, d: `${pathThrough(outline)}z`, fill });
  }
  faces.sort((one, other) => one.nearness - other.nearness);
  const style = { class: "cm-surface", "fill-opacity": mark.opacity };
  return shape(
    "g",
    style,
    faces.map(({ d, fill }) => shape("path", { d, fill })),
  );
}

/** @type {Record<Exclude<Mark["kind"], "text">, MarkPainter>} */
export const MARK_PAINTERS = {
  points: pointShapes,
  line: lineShapes,
  polygon: polygonShapes,
  segments: segmentShapes,
  rects: rectShapes,
  rule: ruleShapes,
  image: imageShapes,
  surface: surfaceShapes,
};
