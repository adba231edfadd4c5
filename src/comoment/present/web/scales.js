// Positions along a scale, and its ticks.
/** @import { Scale, Tick } from "./types.js" */
import { formatNumber, shortNumber } from "./wording.js";

/**
 * How far along its scale a value is, from 0 to 1.
 * @param {Scale} scale
 * @returns {(value: number) => number}
 */
export function shareAlong({ domain, log }) {
  const [start, end] = log ? domain.map(Math.log10) : domain;
  return (value) => ((log ? Math.log10(value) : value) - start) / (end - start);
}

/**
 * @param {Scale} scale
 * @param {number} share
 */
export function valueAlong({ domain, log }, share) {
  const [start, end] = log ? domain.map(Math.log10) : domain;
  const value = start + share * (end - start);
  return log ? 10 ** value : value;
}

/**
 * At most about `count` ticks.
 * @param {Scale} scale
 * @param {number} count
 * @returns {Tick[]}
 */
export function ticksOf(scale, count) {
  if (scale.hidden) return [];
  const [low, high] = [Math.min(...scale.domain), Math.max(...scale.domain)];
  if (scale.categories.length) {
    const least = Math.ceil((high - low) / Math.max(count, 1));
    // Names that only mark the way need not be packed.
    const stride = least > 2 ? 2 * least : least;
    return scale.categories
      .map((text, value) => ({ value, text }))
      .filter(({ value }) => value % stride === 0 && low <= value && value <= high);
  }
  const decades = scale.log && high / low >= 5;
  const values = decades
    ? logTicks(low, high, count)
    : linearTicks(low, high, count, scale.format === "integer" ? 1 : 0);
  if (scale.format === "percent") {
    return values.map((value) => ({ value, text: `${formatNumber(100 * value, 12)}%` }));
  }
  if (decades) return values.map((value) => ({ value, text: shortNumber(value, value) }));
  const largest = Math.max(-low, high);
  return values.map((value) => ({ value, text: shortNumber(value, largest) }));
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {number} smallestStep
 */
function linearTicks(low, high, count, smallestStep) {
  const rough = Math.max((high - low) / Math.max(count, 2), smallestStep);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((multiple) => multiple * decade >= 0.8 * rough) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
function logTicks(low, high, count) {
  const [first, last] = [Math.log10(low), Math.log10(high)];
  const room = (count + 1) / (last - first);
  if (room < 2 && last - first > 2)
    return linearTicks(first, last, count, 1).map((power) => 10 ** power);
  const multiples = room >= 3 ? [1, 2, 5] : [1, 3];
  return [...Array(Math.ceil(last - first) + 1).keys()]
    .flatMap((step) => multiples.map((multiple) => multiple * 10 ** (Math.floor(first) + step)))
    .filter((value) => low <= value && value <= high);
}
