// The key under a chart: a swatch for each named mark or group, and a colour bar.
/** @import { Chart, ColorBar, LegendItem, Shape } from "./types.js" */
import { shape } from "./dom.js";
import { strokeStyle, symbolPath } from "./marks.js";
import { formatNumber } from "./scales.js";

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
  const digits = [3, 6, 9].find(
    (count) => formatNumber(domain[0], count) !== formatNumber(domain[1], count),
  );
  return shape("span", {}, [
    shape("bdi", { class: "cm-bar-title" }, title),
    shape("span", {}, formatNumber(domain[0], digits)),
    shape("span", { class: "cm-bar", style }),
    shape("span", {}, formatNumber(domain[1], digits)),
  ]);
}
