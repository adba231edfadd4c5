// The key under a chart: a swatch for each named mark or group, and a colour bar.
/** @import { Chart, ColorBar, LegendItem, Shape } from "./types.js" */
import { shape } from "./dom.js";
import { strokeStyle, symbolPath } from "./marks.js";
import { shortNumber } from "./wording.js";

/**
 * @param {Chart} chart
 * @returns {Shape[]}
 */
export function legendShapes({ legend, bar }) {
  const items = legend.map((item) =>
    shape("span", {}, [
      shape("svg", { viewBox: "0 0 22 12", "aria-hidden": "true" }, [swatchShape(item)]),
      shape("bdi", {}, item.name),
    ]),
  );
  return bar ? [...items, colorBarShape(bar)] : items;
}

/** @param {LegendItem} item */
function swatchShape({ kind, color, opacity, hollow, dash, shape: symbol = "circle" }) {
  if (kind === "points") {
    const style = hollow ? { fill: "none", stroke: color, "stroke-width": 1.5 } : { fill: color };
    return shape("path", { d: `M15 6${symbolPath(symbol, 4.2)}`, ...style });
  }
  if (["line", "segments", "rule"].includes(kind)) {
    return shape("path", { d: "M0 6h22", stroke: color, ...strokeStyle({ width: 2, dash }) });
  }
  return shape("path", { d: "M9 1h12v10H9z", fill: color, "fill-opacity": opacity, stroke: color });
}

/** @param {ColorBar} bar */
function colorBarShape({ title, stops, domain }) {
  const style = `background: linear-gradient(to right, ${stops.join(", ")})`;
  const [low, high] = domain;
  const largest = Math.max(-low, high);
  const digits = 3 + Math.min(Math.max(Math.floor(Math.log10(largest / (high - low))) || 0, 0), 9);
  return shape("span", {}, [
    shape("bdi", { class: "cm-bar-title" }, title),
    shape("span", {}, shortNumber(low, largest, digits)),
    shape("span", { class: "cm-bar", style }),
    shape("span", {}, shortNumber(high, largest, digits)),
  ]);
}
