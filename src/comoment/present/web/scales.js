// Positions along a scale, its ticks, and numbers as text.
/** @import { Scale } from "./types.js" */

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
 * @returns {{value: number, text: string}[]}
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

/**
 * A tick's label, in the unit that suits the largest tick.
 * @param {number} value
 * @param {number} largest
 */
export function shortNumber(value, largest, digits = 13) {
  if (value === 0 || largest < 1e4 || largest >= 1e12) return formatNumber(value, digits);
  const thousands = Math.floor(Math.log10(largest) / 3);
  return formatNumber(value / 1000 ** thousands, digits) + "kMB"[thousands - 1];
}

// Made once: toLocaleString makes one at each call, which is slow.
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 20 });

/**
 * To `digits` significant figures, except that whole units are never rounded away.
 * @param {number} value
 */
export function formatNumber(value, digits = 4) {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return "–";
  if (size === 0) return "0";
  const whole = size >= 10 ** (digits - 1) && size < 1e12;
  const rounded = whole ? Math.round(value) : Number(value.toPrecision(digits));
  const text =
    Math.abs(rounded) < 1e-4 || size >= 1e12
      ? rounded.toExponential().replace("e+", "e")
      : GROUPED.format(rounded);
  return text.replaceAll("-", "−");
}

/**
 * A value as its scale would name it, with enough digits to tell it from its neighbours.
 * @param {Scale} scale
 * @param {number} value
 */
export function formatOn({ categories, format, domain }, value) {
  if (categories.length) return categories[Math.round(value)] ?? "";
  if (format === "percent") return `${formatNumber(100 * value, 3)}%`;
  const extra = Math.floor(Math.log10(Math.abs(value / (domain[1] - domain[0]))));
  return formatNumber(value, 4 + Math.min(Math.max(extra, 0), 12));
}
