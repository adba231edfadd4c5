// Mouse, pen and touch: hovering, clicking, dragging a mark, and turning a box.
/** @import { ChartEvent, Frame, Hit, View } from "./types.js" */
import { clampShare, nearestHit, showTip } from "./hits.js";

const CLICK_SLACK_PIXELS = 5;

/** @param {View} view */
export function listenToPointer(view) {
  const { svg } = view;
  /** @type {{id: number, start: number[], last: number[], held?: Hit, grip: number[]} | undefined} */
  let press;

  /** @param {PointerEvent} event */
  const pixelOf = ({ clientX, clientY }) => {
    const box = svg.getBoundingClientRect();
    const zoom = (view.frame?.width ?? 1) / box.width;
    return [(clientX - box.left) * zoom, (clientY - box.top) * zoom];
  };
  /** @param {PointerEvent} event */
  const reachOf = (event) => (event.pointerType === "mouse" ? 14 : 26);
  /** @param {PointerEvent} event */
  const handleUnder = (event) => {
    const marks = view.chart.z ? [] : view.chart.marks.filter((mark) => mark.draggable);
    return view.frame && nearestHit(marks, view.frame, pixelOf(event), reachOf(event));
  };
  /** @param {ChartEvent["phase"]} phase */
  const reportDrag = (phase) => {
    if (!press?.held) return;
    const { held, last, grip } = press;
    emitDrag(view, phase, held.mark.key, held.index, [last[0] + grip[0], last[1] + grip[1]]);
  };

  svg.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary || !view.frame) return;
    const [pixel, held] = [pixelOf(event), handleUnder(event)];
    // A mark taken hold of off its centre does not jump to the pointer.
    const grip = held ? [held.at[0] - pixel[0], held.at[1] - pixel[1]] : [0, 0];
    press = { id: event.pointerId, start: pixel, last: pixel, held, grip };
    if (held || view.chart.z) svg.setPointerCapture(event.pointerId);
    showTip(view, held ? undefined : pixel, reachOf(event));
    reportDrag("start");
  });

  /** @param {PointerEvent} event */
  const follow = (event) => {
    if (press?.id !== event.pointerId) return;
    const pixel = pixelOf(event);
    const [dx, dy] = [pixel[0] - press.last[0], pixel[1] - press.last[1]];
    press.last = pixel;
    if (!press.held) turnBox(view, -0.5 * dx, 0.5 * dy);
    else if (dx || dy) reportDrag("move");
  };
  // Chromium holds pointermove back until the next frame, by when an answer could have been ready.
  svg.addEventListener("pointerrawupdate", (event) => {
    if (press?.held) follow(/** @type {PointerEvent} */ (event));
  });

  svg.addEventListener("pointermove", (event) => {
    if (press?.id === event.pointerId && (press.held || view.chart.z)) {
      follow(event);
    } else if (event.pointerType !== "touch") {
      const pixel = pixelOf(event);
      showTip(view, pixel);
      const grabbing = handleUnder(event) || view.chart.z;
      svg.style.cursor = grabbing ? "grab" : clickAt(view, pixel, 14) ? "pointer" : "";
    }
  });

  /** @param {PointerEvent} event */
  const release = (event) => {
    if (press?.id !== event.pointerId) return;
    const pixel = pixelOf(event);
    const moved = Math.hypot(pixel[0] - press.start[0], pixel[1] - press.start[1]);
    const tapped = event.type === "pointerup" && moved < CLICK_SLACK_PIXELS;
    const click = tapped && clickAt(view, pixel, reachOf(event));
    reportDrag("end");
    if (click && (!press.held || press.held.mark.clickable)) view.emit(click);
    press = undefined;
  };
  svg.addEventListener("pointerup", release);
  svg.addEventListener("pointercancel", release);
  svg.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") showTip(view, undefined);
  });
  // A finger on a handle drags it. Anywhere else it scrolls the page, as it should.
  svg.addEventListener("touchstart", (event) => press?.held && event.preventDefault(), {
    passive: false,
  });
}

/**
 * Reports a drag to a pixel, kept inside the plot. The axes stay still until it ends.
 * @param {View} view
 * @param {ChartEvent["phase"]} phase
 * @param {string} mark
 * @param {number} index
 * @param {number[]} pixel
 */
export function emitDrag(view, phase, mark, index, pixel) {
  if (!view.frame) return;
  const [x, y] = view.frame.invert(...insidePlot(view.frame, pixel));
  view.frozen = phase !== "end";
  view.emit({ type: "drag", phase, mark, index, x, y });
  if (phase === "end") view.redraw();
}

/**
 * @param {Frame} frame
 * @param {number[]} pixel
 * @returns {[number, number]}
 */
export function insidePlot({ plot }, [left, top]) {
  return [
    plot.left + plot.width * clampShare((left - plot.left) / plot.width),
    plot.top + plot.height * clampShare((top - plot.top) / plot.height),
  ];
}

/**
 * The event that a click on a pixel would be, if any.
 * @param {View} view
 * @param {number[]} pixel
 * @param {number} reach
 * @returns {ChartEvent | undefined}
 */
export function clickAt({ chart, frame }, pixel, reach) {
  if (!frame || chart.z) return undefined;
  const [left, top] = insidePlot(frame, pixel);
  if (Math.hypot(left - pixel[0], top - pixel[1]) > 1) return undefined;
  const [x, y] = frame.invert(left, top);
  const hit = nearestHit(
    chart.marks.filter((mark) => mark.clickable),
    frame,
    pixel,
    reach,
  );
  if (!hit) return chart.clickable ? { type: "click", mark: null, index: null, x, y } : undefined;
  return { type: "click", mark: hit.mark.key, index: hit.index, x, y };
}

/**
 * @param {View} view
 * @param {number} round Degrees to add to the azimuth.
 * @param {number} up Degrees to add to the elevation.
 */
export function turnBox(view, round, up) {
  const [azimuth, elevation] = view.turned ?? view.chart.view;
  view.turned = [azimuth + round, Math.min(Math.max(elevation + up, 0), 90)];
  showTip(view, undefined);
  view.redraw();
}
