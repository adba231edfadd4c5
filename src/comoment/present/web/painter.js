// Paints a chart's JSON form into an element, and keeps it fitted to that element's width.
/** @import { Box, Chart, ChartEvent, Frame, Page, Shape, View } from "./types.js" */
import { shape, syncChildren, syncNode } from "./dom.js";
import { addHandles, listenToKeyboard, pictureRole } from "./keyboard.js";
import { legendShapes } from "./legend.js";
import { MARK_PAINTERS, pixelsOf } from "./marks.js";
import { planeFrame } from "./plane.js";
import { listenToPointer } from "./pointer.js";
import { spaceFrame } from "./space.js";
import { ruleSpots, textShapes } from "./texts.js";
import { chartBetween } from "./tween.js";

/** @type {WeakMap<HTMLElement, View>} */
const viewOfElement = new WeakMap();
/** @type {CanvasRenderingContext2D | null | undefined} */
let textRuler;

/**
 * Call it again on the same element to show a changed chart.
 * @param {HTMLElement} element
 * @param {Chart} chart
 * @param {(event: ChartEvent) => void} [onEvent]
 * @param {number} [glide] Seconds over which marks move from where they were last painted.
 */
export function paint(element, chart, onEvent = () => {}, glide = 0) {
  const known = viewOfElement.get(element);
  const view = known ?? createChartView(element, chart);
  view.emit = onEvent;
  cancelAnimationFrame(view.animation);
  const calm = view.frozen || matchMedia("(prefers-reduced-motion: reduce)").matches;
  const duration = known && !calm ? 1000 * glide : 0;
  const [from, started] = [view.chart, performance.now()];
  const step = () => {
    const share = duration ? (performance.now() - started) / duration : 1;
    view.chart = share < 1 ? chartBetween(from, chart, share) : chart;
    view.redraw();
    if (share < 1) view.animation = requestAnimationFrame(step);
  };
  step();
}

/**
 * @param {HTMLElement} element
 * @param {Chart} chart
 */
function createChartView(element, chart) {
  element.classList.add("cm-chart");
  element.replaceChildren();
  syncChildren(element, [
    shape("div"),
    shape("div", { class: "cm-stage" }, [
      shape("svg"),
      shape("div", { class: "cm-sight", hidden: "" }),
      shape("div", { class: "cm-tip", role: "status", hidden: "" }),
    ]),
    shape("div", { class: "cm-legend" }),
    shape("div"),
  ]);
  const [title, stage, legend, caption] = element.children;
  const [svg, sight, tip] = /** @type {Iterable<HTMLElement & SVGSVGElement>} */ (stage.children);
  /** @type {View} */
  const view = { chart, svg, tip, frozen: false, animation: 0, emit() {}, redraw };
  // Read only when the size changes: a read between two paints would force a layout.
  let page = pageOf(stage);

  function redraw() {
    const { chart } = view;
    syncNode(title, shape("div", { class: "cm-title", dir: "auto" }, chart.title));
    syncNode(caption, shape("div", { class: "cm-caption" }, chart.caption));
    syncChildren(legend, legendShapes(chart));
    if (!page.width) return;
    if (!view.frozen || !view.frame) {
      const angles = view.turned ?? chart.view;
      view.frame = chart.z ? spaceFrame(chart, chart.z, angles, page) : planeFrame(chart, page);
    }
    syncNode(svg, pictureShape(chart, view.frame));
  }

  new ResizeObserver(([{ contentRect }]) => {
    if (Math.abs(contentRect.width - page.width) < 1) return;
    // Deferred, because redrawing changes the height of what is being observed.
    requestAnimationFrame(() => {
      page = pageOf(stage);
      redraw();
    });
  }).observe(stage);
  listenToPointer(view);
  listenToKeyboard(view, sight);
  viewOfElement.set(element, view);
  return view;
}

/**
 * @param {Element} stage
 * @returns {Page}
 */
function pageOf(stage) {
  const { fontSize, fontFamily } = getComputedStyle(stage);
  /** @type {Map<string, number>} */
  const widths = new Map();
  const measure = (/** @type {string} */ text) => {
    textRuler ??= document.createElement("canvas").getContext("2d");
    if (textRuler && !widths.has(text)) {
      if (widths.size > 5000) widths.clear();
      textRuler.font = `${fontSize} ${fontFamily}`;
      widths.set(text, textRuler.measureText(text).width);
    }
    return widths.get(text) ?? 0;
  };
  return { width: stage.clientWidth, em: Number.parseFloat(fontSize), measure };
}

/**
 * @param {Chart} chart
 * @param {Frame} frame
 * @returns {Shape}
 */
function pictureShape(chart, frame) {
  const { left, top, width, height } = frame.plot;
  /** @type {Box[]} */
  const taken = [];
  const marks = chart.marks.map((mark) => {
    const { kind, key } = mark;
    const group =
      kind === "text" ? textShapes(mark, frame, taken) : MARK_PAINTERS[kind](mark, frame);
    if (mark.draggable && !chart.z && typeof group.content !== "string") {
      addHandles(chart, mark, group.content);
    }
    return { ...group, key, attributes: { ...group.attributes, "data-mark": key } };
  });
  const rules = chart.marks.filter(({ kind, text }) => kind === "rule" && text?.[0]);
  const busy = chart.marks
    .filter(({ kind }) => rules.length && (kind === "line" || kind === "points"))
    .flatMap((mark) => pixelsOf(mark, frame));
  const ruleTexts = rules.map((mark) => {
    const others = rules.filter((other) => other !== mark);
    const crossings = others.flatMap((other) => ruleSpots(other, frame, 40));
    return textShapes(mark, frame, taken, [...busy, ...crossings]);
  });
  const box = { x: left, y: top, width, height };
  const size = { viewBox: `0 0 ${frame.width} ${frame.height}`, class: chart.z && "cm-box" };
  // The font is pinned, so that text keeps its proportions when the picture is scaled for print.
  return shape("svg", { ...size, "font-size": frame.em, ...pictureRole(chart) }, [
    shape("rect", { class: "cm-plot", ...box }),
    shape("g", { class: "cm-guides", "aria-hidden": "true" }, frame.guides),
    // An inner svg clips to its box, with no need of an id that is unique on the page.
    shape("svg", { ...box, viewBox: `${left} ${top} ${width} ${height}` }, marks),
    shape("g", {}, ruleTexts),
  ]);
}
