// Finds the element under a pixel, and says what it is.
/** @import { Chart, Frame, Hit, Mark, View } from "./types.js" */
import { shape, syncChildren } from "./dom.js";
import { codeAt, pixelsOf, ruleEnds } from "./marks.js";
import { formatNumber, formatOn } from "./wording.js";

/**
 * The nearest element within `reach` pixels. Of two as near, the one drawn last.
 * @param {Mark[]} marks
 * @param {Frame} frame
 * @param {number[]} pixel
 * @param {number} reach
 * @returns {Hit | undefined}
 */
export function nearestHit(marks, frame, pixel, reach) {
  let best;
  let shortest = reach;
  for (const mark of marks) {
    // An area gives way to a point or line near the pointer.
    const handicap = mark.kind === "rects" || mark.kind === "image" ? 0.7 * reach : 0;
    for (const [index, at] of nearestPixels(mark, frame, pixel)) {
      const distance = Math.hypot(at[0] - pixel[0], at[1] - pixel[1]) + handicap;
      if (distance <= shortest) [best, shortest] = [{ mark, index, at }, distance];
    }
  }
  return best;
}

/**
 * Each element's index, with its point that is nearest to a pixel.
 * @param {Mark} mark
 * @param {Frame} frame
 * @param {number[]} pixel
 * @returns {Iterable<[number, number[]]>}
 */
function nearestPixels(mark, frame, pixel) {
  if (mark.kind === "rule") {
    const [start, end] = ruleEnds(mark, frame);
    return [[0, nearestOnSegment(start, end, pixel)]];
  }
  const starts = pixelsOf(mark, frame);
  if (!mark.x2) return starts.entries();
  const ends = pixelsOf(mark, frame, true);
  if (mark.kind === "segments") {
    return starts.map((start, index) => nearestOnSegment(start, ends[index], pixel)).entries();
  }
  const shares = starts.map((start, index) =>
    [0, 1].map((axis) => (pixel[axis] - start[axis]) / (ends[index][axis] - start[axis] || 1e-9)),
  );
  if (mark.kind === "rects") {
    const inside = (/** @type {number} */ index, /** @type {number} */ axis) =>
      starts[index][axis] +
      clampShare(shares[index][axis]) * (ends[index][axis] - starts[index][axis]);
    return starts.map((_, index) => [inside(index, 0), inside(index, 1)]).entries();
  }
  const { rows = 1, columns = 1 } = mark;
  const [[across, down]] = shares;
  if (!(across >= 0 && across < 1 && down >= 0 && down < 1)) return [];
  return [[Math.floor(down * rows) * columns + Math.floor(across * columns), pixel]];
}

/**
 * @param {number[]} start
 * @param {number[]} end
 * @param {number[]} pixel
 */
function nearestOnSegment(start, end, pixel) {
  const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
  const along = (pixel[0] - start[0]) * dx + (pixel[1] - start[1]) * dy;
  const share = clampShare(along / (dx * dx + dy * dy || 1));
  return [start[0] + share * dx, start[1] + share * dy];
}

/** @param {number} share */
export function clampShare(share) {
  return Math.min(Math.max(share, 0), 1);
}

/**
 * An element in words: what it is called, then its values.
 * @param {Chart} chart
 * @param {Mark} mark
 * @param {number} index
 * @returns {string[]}
 */
export function describeElement(chart, mark, index) {
  const label = mark.labels[index % mark.labels.length];
  const lines = [label ?? mark.name, mark.groups[codeAt(mark, index)]];
  if (mark.values) {
    const { columns = 1 } = mark;
    const [row, column] = [Math.floor(index / columns), index % columns];
    lines[0] ||= chart.y.categories[row] ?? `row ${row + 1}`;
    const name = chart.x.categories[column] ?? `column ${column + 1}`;
    const value = formatNumber(mark.values[index] ?? Number.NaN);
    lines.push(...(mark.title ? [name, `${mark.title}: ${value}`] : [`${name}: ${value}`]));
  } else if (!mark.x2) {
    for (const axis of /** @type {const} */ (["x", "y", "z"])) {
      const [scale, value] = [chart[axis], mark[axis]?.[index]];
      if (scale && !scale.hidden && !scale.categories.length && typeof value === "number") {
        lines.push(`${scale.title || axis}: ${formatOn(scale, value)}`);
      }
    }
  }
  return lines.filter(Boolean).flatMap((line) => line.split("\n"));
}

/**
 * Shows what is under a pixel, or hides the tooltip if nothing is.
 * @param {View} view
 * @param {number[] | undefined} pixel
 * @param {number} reach
 */
export function showTip({ chart, frame, tip }, pixel, reach = 14) {
  const telling = chart.marks.filter(
    ({ kind, labels, name, values }) =>
      kind === "points" || labels.length || values || (kind === "line" && name),
  );
  const hit = frame && pixel && nearestHit(telling, frame, pixel, reach);
  const lines = hit ? describeElement(chart, hit.mark, hit.index) : [];
  tip.hidden = !lines.length;
  if (!frame || !hit || tip.hidden) return;
  syncChildren(
    tip,
    lines.map((line, index) =>
      shape("div", { dir: "auto", class: index ? undefined : "cm-tip-name" }, line),
    ),
  );
  const [left, top] = hit.at;
  const [width, height] = [tip.offsetWidth, tip.offsetHeight];
  const across = Math.max(Math.min(left - width / 2, frame.width - width), 0);
  tip.style.translate = `${across}px ${top > height + 12 ? top - height - 12 : top + 16}px`;
}
