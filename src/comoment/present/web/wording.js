// Numbers and names as they are written on a chart.
/** @import { Frame, Scale } from "./types.js" */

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
export function formatOn({ format, domain }, value) {
  if (format === "percent") return `${formatNumber(100 * value, 3)}%`;
  const extra = Math.floor(Math.log10(Math.abs(value / (domain[1] - domain[0]))));
  return formatNumber(value, 4 + Math.min(Math.max(extra, 0), 12));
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
