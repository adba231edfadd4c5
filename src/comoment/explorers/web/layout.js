// The parts of an explorer as shapes. Charts and formulas are filled in afterwards.
/** @import { Shape } from "../../present/web/types.js" */
/** @import { Panel, Parts } from "./types.js" */
import { shape } from "../../present/web/dom.js";
import { buttonShape, controlShape } from "./controls.js";

const PYTHON_TOKENS = /("[^"\n]*"|'[^'\n]*'|#.*|\b(?:import|from|as|for|in|if|else|print)\b)/;

/**
 * @param {string} key
 * @param {Shape} made
 * @returns {Shape}
 */
function keyed(key, made) {
  return { ...made, key };
}

/**
 * @param {Parts} parts
 * @param {{stop: number, showsCode: boolean}} own What only this page knows.
 * @returns {Shape[]}
 */
export function explorerShapes(parts, { stop, showsCode }) {
  const { about, readings, formulas } = parts;
  const rows = parts.rows.map((row) =>
    shape(
      "div",
      { class: "cx-row" },
      row.map((panel) => panelShape(panel, parts)),
    ),
  );
  const figures = readings.map(([label, value]) =>
    shape("div", {}, [shape("dt", { title: label }, label), shape("dd", {}, value)]),
  );
  const worked = formulas.map(([title]) =>
    shape("div", {}, [
      shape("h2", {}, title),
      shape("div", { class: "cx-math", tabindex: 0, role: "group", "aria-label": title }),
    ]),
  );
  return [
    shape("header", {}, [
      shape("div", {}, [shape("h1", {}, about.title), shape("p", {}, about.advice)]),
      tourShape(about.tour, stop),
    ]),
    shape("div", { class: "cx-body" }, [
      shape("div", { class: "cx-main" }, [
        shape("dl", { class: "cx-readings" }, figures),
        shape("div", { class: "cx-rows" }, [
          ...rows.slice(0, 1),
          keyed("remark", shape("p", { class: "cx-remark" }, parts.remark)),
          ...rows.slice(1),
        ]),
        shape("div", { class: "cx-formulas" }, worked),
        shape("details", { class: "cx-code" }, [
          shape("summary", {}, "Show code"),
          buttonShape("Copy", { "data-action": "copy" }),
          codeShape(showsCode ? parts.code : "", "Python that gives these numbers"),
        ]),
        shape("p", { class: "cx-footnote" }, parts.footnote),
      ]),
      sidebarShape(parts),
    ]),
  ];
}

/**
 * @param {string[][]} tour
 * @param {number} stop From 0, or −1 when the tour is not being followed.
 */
function tourShape(tour, stop) {
  const stops = tour.map((_, place) =>
    buttonShape(String(place + 1), {
      "data-action": "tour",
      value: place,
      "aria-label": `Stop ${place + 1} of the tour`,
      "aria-pressed": String(place === stop),
    }),
  );
  const last = stop === tour.length - 1;
  const onward = buttonShape(stop < 0 ? "Start" : last ? "Finish" : "Next", {
    "data-action": "tour",
    class: "cx-onward",
    value: last ? -1 : stop + 1,
  });
  const words = tour[stop]?.[1] ?? `The idea in ${tour.length} steps, each set up for you.`;
  return shape("section", { class: "cx-tour", "aria-label": "Guided tour" }, [
    shape("div", {}, [shape("h2", {}, "Tour"), ...stops, onward]),
    shape("p", { "aria-live": "polite" }, words),
  ]);
}

/** @param {Parts} parts */
function sidebarShape({ controls, values, buttons, rows, frameSeconds }) {
  const placed = new Set(rows.flat().map((panel) => panel.control));
  const actions = buttons.map(({ name, label, enabled, plays }) => {
    const pauses = plays && frameSeconds > 0;
    return buttonShape(pauses ? "Pause" : label, {
      "data-action": pauses ? "pause" : "press",
      class: plays ? "cx-plays" : undefined,
      value: name,
      "aria-disabled": enabled ? undefined : "true",
    });
  });
  const reset = buttonShape("Reset", { "data-action": "reset", class: "cx-reset" });
  return shape("section", { class: "cx-side", "aria-label": "Controls" }, [
    shape("div", { class: "cx-actions" }, [...actions, reset]),
    ...controls
      .filter(({ name }) => !placed.has(name))
      .map((control) => controlShape(control, values[control.name])),
  ]);
}

/**
 * @param {Panel} panel
 * @param {Parts} parts
 */
function panelShape(panel, { controls, values }) {
  const control = controls.find(({ name }) => name === panel.control);
  const content = [];
  if (panel.status) {
    const [text, color] = panel.status;
    content.push(keyed("status", shape("p", { class: "cx-status", "data-color": color }, text)));
  }
  if (panel.chart) content.push(keyed("chart", shape("div", { "data-chart": panel.name })));
  if (panel.console) {
    const [title, code, output] = panel.console;
    const printed = shape("pre", { class: "cx-output", tabindex: 0 }, output);
    const lines = [shape("h2", {}, title), codeShape(code, title), printed];
    content.push(keyed("console", shape("div", { class: "cx-console" }, lines)));
  }
  if (control) content.push(controlShape(control, values[control.name]));
  const attributes = { "data-panel": panel.name, style: `--cx-weight: ${panel.weight}` };
  return keyed(panel.name, shape("div", attributes, content));
}

/**
 * @param {string} code
 * @param {string} label
 */
function codeShape(code, label) {
  const tokens = code.split(PYTHON_TOKENS).map((text, place) => {
    const kind = text[0] === "#" ? "cx-comment" : /^\w/.test(text) ? "cx-keyword" : "cx-string";
    return shape("span", { class: place % 2 ? kind : undefined }, text);
  });
  return shape("pre", { tabindex: 0, role: "group", "aria-label": label }, tokens);
}
