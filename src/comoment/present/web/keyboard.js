// The keyboard does what the pointer does: it moves handles, aims clicks and turns a box.
/** @import { Chart, Frame, Mark, Shape, View } from "./types.js" */
import { describeElement, showTip } from "./hits.js";
import { pixelsOf, ruleEnds } from "./marks.js";
import { clickAt, emitDrag, insidePlot, turnBox } from "./pointer.js";

/** @type {Record<string, number[]>} */
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, number>} */
const SIBLING_KEYS = { Enter: 1, " ": 1, PageDown: 1, PageUp: -1 };

/**
 * Makes a draggable mark's elements into sliders, with one tab stop for them all.
 * @param {Chart} chart
 * @param {Mark} mark
 * @param {Shape[]} elements
 */
export function addHandles(chart, mark, elements) {
  const axis = mark.x ? "x" : "y";
  const [low, high] = chart[axis].domain.toSorted((one, other) => one - other);
  const hint = `Arrow keys move it.${elements.length > 1 ? " Enter goes to the next." : ""}`;
  elements.forEach((element, index) => {
    const place = elements.length > 1 ? ` ${index + 1} of ${elements.length}` : "";
    Object.assign(element.attributes, {
      "data-handle": index,
      role: "slider",
      tabindex: index ? -1 : 0,
      "aria-label": `${mark.name || mark.key}${place}. ${hint}`,
      "aria-valuemin": low,
      "aria-valuemax": high,
      "aria-valuenow": mark[axis][index] ?? low,
      "aria-valuetext": describeElement(chart, mark, index).join(", "),
    });
  });
}

/**
 * How the picture presents itself to the keyboard and to a screen reader.
 * @param {Chart} chart
 */
export function pictureRole({ marks, z, clickable, description }) {
  const aims = clickable || marks.some((mark) => mark.clickable);
  const hint = z ? "Arrow keys turn it." : aims ? "Arrow keys aim, and Enter chooses." : "";
  const role = hint ? "application" : marks.some((mark) => mark.draggable) ? "group" : "img";
  const label = [description || "Chart", hint].filter(Boolean).join(". ");
  return { role, "aria-label": label, tabindex: hint ? 0 : undefined };
}

/**
 * @param {View} view
 * @param {HTMLElement} sight Marks where a click from the keyboard would land.
 */
export function listenToKeyboard(view, sight) {
  /**
   * Where the keys have led, in data units. It is kept apart from the mark's own position, so
   * that small steps add up to move a mark that snaps.
   * @type {number[] | undefined}
   */
  let aim;
  /** @type {(() => void) | undefined} */
  let endDrag;

  /**
   * @param {Frame} frame
   * @param {number[]} origin
   * @param {number[]} direction
   * @param {number[]} stride
   */
  const advance = (frame, origin, direction, stride) => {
    const from = aim ? frame.project(aim[0], aim[1], 0) : origin;
    const pixel = insidePlot(
      frame,
      [0, 1].map((axis) => from[axis] + direction[axis] * stride[axis]),
    );
    aim = frame.invert(...pixel);
    return pixel;
  };

  view.svg.addEventListener("keydown", (event) => {
    const { chart, frame } = view;
    const [arrow, sibling] = [ARROW_KEYS[event.key], SIBLING_KEYS[event.key]];
    const target = /** @type {SVGElement} */ (event.target);
    if (!frame || !(arrow || sibling) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const { plot } = frame;
    const step = (event.shiftKey ? 0.1 : 0.015) * Math.max(plot.width, plot.height);
    const mark = chart.marks.find(({ key }) => key === target.parentElement?.dataset.mark);
    if (chart.z) {
      if (arrow) turnBox(view, -6 * arrow[0], 6 * arrow[1]);
    } else if (mark && arrow) {
      const index = Number(target.dataset.handle);
      const origin = mark.kind === "rule" ? ruleEnds(mark, frame)[0] : pixelsOf(mark, frame)[index];
      if (!view.frozen) emitDrag(view, "start", mark.key, index, origin);
      const pixel = advance(frame, origin, arrow, [step, step]);
      emitDrag(view, "move", mark.key, index, pixel);
      endDrag = () => emitDrag(view, "end", mark.key, index, pixel);
    } else if (mark) {
      const handles = target.parentElement?.children ?? [];
      const next = (Number(target.dataset.handle) + sibling + handles.length) % handles.length;
      /** @type {SVGElement} */ (handles[next]).focus();
    } else {
      const [stride, origin] = aimingGrid(chart, frame, step);
      const pixel = advance(frame, origin, arrow ?? [0, 0], stride);
      sight.hidden = false;
      sight.style.translate = `${pixel[0]}px ${pixel[1]}px`;
      showTip(view, pixel);
      const click = !arrow && clickAt(view, pixel, 26);
      if (click) view.emit(click);
    }
  });

  const finishDrag = () => {
    endDrag?.();
    endDrag = undefined;
  };
  const forgetAim = () => {
    finishDrag();
    aim = undefined;
    sight.hidden = true;
  };
  view.svg.addEventListener("keyup", finishDrag);
  view.svg.addEventListener("pointerdown", forgetAim, { capture: true });
  // On the parent, because Chromium makes a tab stop of any SVG element with a focus listener.
  view.svg.parentElement?.addEventListener("focusout", () => {
    forgetAim();
    showTip(view, undefined);
  });
}

/**
 * The strides and starting pixel for aiming: from cell to cell along a scale of categories.
 * @param {Chart} chart
 * @param {Frame} frame
 * @param {number} step
 */
function aimingGrid({ x, y }, { plot }, step) {
  const sides = [plot.width, plot.height];
  const cells = [x, y].map(
    ({ categories }, axis) => categories.length && sides[axis] / categories.length,
  );
  const origin = [plot.left, plot.top].map((edge, axis) => edge + (cells[axis] || sides[axis]) / 2);
  return [cells.map((cell) => cell || step), origin];
}
