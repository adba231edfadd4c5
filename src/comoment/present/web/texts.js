// Places a chart's texts, so that they stay inside the plot and off each other.
/** @import { Box, Frame, Mark, Shape } from "./types.js" */
import { shape } from "./dom.js";
import { codeAt, pixelsOf, ruleEnds } from "./marks.js";
import { shortened } from "./wording.js";

/** @type {Record<string, number[]>} */
const TEXT_SIDES = { center: [0, 0], left: [-1, 0], right: [1, 0], above: [0, -1], below: [0, 1] };
const SMALLEST_TEXT = 0.7;

/**
 * @param {Mark} mark A text, or a rule with its text.
 * @param {Frame} frame
 * @param {Box[]} taken Where earlier texts lie. This mark's are added.
 * @param {number[][]} busy Pixels that a text should not cover, if it has the choice.
 * @returns {Shape}
 */
export function textShapes(mark, frame, taken, busy = []) {
  const { text = [], anchor = "auto" } = mark;
  const { plot, em } = frame;
  const rule = mark.kind === "rule";
  const natural = (/** @type {string} */ words) => frame.measure(words) * (mark.bold ? 1.08 : 1);
  const [start, end] = [0, mark.room ?? Number.NaN].map((x) => frame.project(x, 0, 0)[0]);
  const room = Math.abs(end - start) || Number.POSITIVE_INFINITY;
  const snug = Math.max(room / Math.max(1, ...text.map(natural)), SMALLEST_TEXT);
  const size = Math.min(mark.size ?? 1, snug);
  const measure = (/** @type {string} */ words) => natural(words) * size;
  const pixels = rule ? ruleEnds(mark, frame).slice(0, 1) : pixelsOf(mark, frame);
  if (anchor === "auto" && !rule) {
    taken.push(...pixels.map((pixel) => boxBeside(pixel, TEXT_SIDES.center, 2, 2, 0)));
  }
  const texts = pixels.map((pixel, index) => {
    const words = shortened(text[index % text.length] ?? "", plot.width, measure);
    if (measure(words) > room + 0.5) return shape("text");
    const beside = (/** @type {number[]} */ at, /** @type {number[]} */ side) =>
      boxBeside(at, side, measure(words), 1.15 * size * em, 0.55 * em);
    const options = rule
      ? ruleSpots(mark, frame).flatMap((at) => cornersOf().map((side) => beside(at, side)))
      : sidesFor(anchor, pixel, plot).map((side) => beside(pixel, side));
    const open = options.filter(
      (box) => encloses(plot, box) && !taken.some((other) => overlaps(box, other)),
    );
    const covers = (/** @type {Box} */ box) =>
      busy.some(([left, top]) =>
        overlaps(box, { left: left - 3, top: top - 3, width: 6, height: 6 }),
      );
    const free = open.find((box) => !covers(box)) ?? open[0];
    const box = free ?? (anchor === "auto" && !rule ? undefined : movedInside(plot, options[0]));
    const point = { left: pixel[0], top: pixel[1], width: 0, height: 0 };
    if (!box || !words || !encloses(plot, point)) return shape("text");
    taken.push(box);
    const place = { x: box.left + box.width / 2, y: box.top + box.height / 2, dy: "0.35em" };
    return shape("text", { ...place, fill: mark.colors[codeAt(mark, index)] }, words);
  });
  const font = { "font-size": size * em, "font-weight": mark.bold ? 600 : undefined };
  // White text is there to be read on something dark, where a white halo would blot it.
  const halo = mark.colors.includes("#ffffff") ? undefined : "cm-halo";
  return shape(
    "g",
    { ...font, class: halo, "text-anchor": "middle", opacity: mark.opacity },
    texts,
  );
}

/**
 * The sides to try. With a free choice, those that face away from the middle come first.
 * @param {string} anchor
 * @param {number[]} pixel
 * @param {Box} plot
 */
function sidesFor(anchor, [left, top], plot) {
  if (anchor !== "auto") return [TEXT_SIDES[anchor]];
  const outward = [left - plot.left - plot.width / 2, top - plot.top - plot.height / 2];
  const facing = (/** @type {number[]} */ [x, y]) =>
    (x * outward[0] + y * outward[1]) / (x && y ? 2 : 1);
  const sides = [...Object.values(TEXT_SIDES).slice(1), ...cornersOf()];
  return sides.sort((one, other) => facing(other) - facing(one));
}

function cornersOf() {
  return [
    [1, -1],
    [-1, -1],
    [1, 1],
    [-1, 1],
  ];
}

/**
 * Evenly spaced pixels along a rule, from its top or right end.
 * @param {Mark} rule
 * @param {Frame} frame
 */
export function ruleSpots(rule, frame, steps = 8) {
  const [start, end] = ruleEnds(rule, frame);
  return Array.from({ length: steps + 1 }, (_, step) =>
    start.map((part, axis) => part + (step / steps) * (end[axis] - part)),
  );
}

/**
 * @param {number[]} pixel
 * @param {number[]} side
 * @param {number} width
 * @param {number} height
 * @param {number} gap
 * @returns {Box}
 */
function boxBeside([left, top], [x, y], width, height, gap) {
  const apart = x && y ? 0.7 * gap : gap;
  return {
    left: left + x * apart + ((x - 1) * width) / 2,
    top: top + y * apart + ((y - 1) * height) / 2,
    width,
    height,
  };
}

/**
 * @param {Box} outer
 * @param {Box} box
 * @returns {Box}
 */
function movedInside(outer, box) {
  const left = Math.min(Math.max(box.left, outer.left), outer.left + outer.width - box.width);
  const top = Math.min(Math.max(box.top, outer.top), outer.top + outer.height - box.height);
  return { ...box, left, top };
}

/**
 * @param {Box} outer
 * @param {Box} box
 */
function encloses(outer, box) {
  const moved = movedInside(outer, box);
  return Math.abs(moved.left - box.left) + Math.abs(moved.top - box.top) < 1;
}

/**
 * @param {Box} one
 * @param {Box} other
 */
function overlaps(one, other) {
  return (
    one.left < other.left + other.width + 2 &&
    other.left < one.left + one.width + 2 &&
    one.top < other.top + other.height &&
    other.top < one.top + one.height
  );
}
