// Charts on the way from one state to another.
/** @import { Channel, Chart, Mark, Scale } from "./types.js" */

/**
 * Marks that keep their key and their number of elements glide. Others fade in.
 * @param {Chart} from
 * @param {Chart} to
 * @param {number} share Of the time, from 0 to 1.
 * @returns {Chart}
 */
export function chartBetween(from, to, share) {
  const eased = share * share * (3 - 2 * share);
  const mix = (/** @type {number} */ start, /** @type {number} */ end) =>
    start + eased * (end - start);

  /** @type {(start: Scale, end: Scale) => Scale} */
  const scaleBetween = (start, end) =>
    start.log === end.log && !end.categories.length
      ? { ...end, domain: end.domain.map((value, index) => mix(start.domain[index], value)) }
      : end;

  /** @type {(start: Channel, end: Channel) => Channel} */
  const channelBetween = (start, end) =>
    end.map((value, index) => (value === null ? null : mix(start[index] ?? value, value)));

  /** @type {(end: Mark) => Mark} */
  const markBetween = (end) => {
    const start = from.marks.find(({ key, kind }) => key === end.key && kind === end.kind);
    const mark = { ...end, opacity: mix(start?.opacity ?? 0, end.opacity) };
    for (const name of /** @type {const} */ (["x", "y", "z", "x2", "y2", "z2"])) {
      const [before, after] = [start?.[name], end[name]];
      if (before && before.length === after?.length) mark[name] = channelBetween(before, after);
    }
    return mark;
  };

  return {
    ...to,
    x: scaleBetween(from.x, to.x),
    y: scaleBetween(from.y, to.y),
    z: from.z && to.z ? scaleBetween(from.z, to.z) : to.z,
    marks: to.marks.map(markBetween),
  };
}
