// Draws the controls that controls.py describes, and reads what a person does to them.
/** @import { Shape } from "../../present/web/types.js" */
/** @import { Control } from "./types.js" */
import { shape } from "../../present/web/dom.js";

const LOG_STEP = 0.01;

/**
 * @param {string} label
 * @param {Shape["attributes"]} attributes
 */
export function buttonShape(label, attributes) {
  return shape("button", { type: "button", ...attributes }, label);
}

/** @param {Control} control */
function selectShape({ name, label, options }) {
  const choices = options.map(([value, text]) => shape("option", { value }, text));
  return shape("label", {}, [shape("span", {}, label), shape("select", { name }, choices)]);
}

/**
 * @param {string} label
 * @param {Shape["attributes"]} attributes
 */
function checkShape(label, attributes) {
  return shape("label", { class: "cx-check" }, [
    shape("input", { type: "checkbox", ...attributes }),
    shape("bdi", {}, label),
  ]);
}

/** @param {Control} control */
function boxShape({ name, label }) {
  const input = shape("input", { type: "text", name, autocomplete: "off", spellcheck: "false" });
  return shape("label", { class: "cx-line" }, [shape("span", {}, label), input]);
}

/** @type {Record<Control["kind"], (control: Control, value: string) => Shape[]>} */
const CONTROL_SHAPES = {
  slider(control, value) {
    const { name, label, low, high, step, log } = control;
    const [min, max] = log ? [low, high].map((end) => Math.log10(end).toFixed(2)) : [low, high];
    const range = { type: "range", name, min, max, step: log ? LOG_STEP : step };
    const told = { "aria-label": label, "aria-valuetext": briefly(value, step) };
    return [boxShape(control), shape("input", { ...range, ...told })];
  },
  whole: (control) => [boxShape(control)],
  toggle: ({ name, label }) => [checkShape(label, { name, role: "switch" })],
  select: (control) => [selectShape(control)],
  data: (control) => [
    selectShape(control),
    shape("label", { class: "cx-file" }, [
      shape("input", { type: "file" }),
      shape("span", {}, "Open or drop your table"),
    ]),
  ],
  segments: ({ name, label, options }, chosen) => [
    shape("span", {}, label),
    shape(
      "div",
      { role: "group", "aria-label": label },
      options.map(([value, text]) =>
        buttonShape(text, { name, value, "aria-pressed": String(value === chosen) }),
      ),
    ),
  ],
  columns({ name, label, options, most }, value) {
    const chosen = new Set(value.split("_"));
    const locked = (/** @type {string} */ key) => chosen.size === (chosen.has(key) ? 1 : most);
    const boxes = options.map(([key, text]) =>
      checkShape(text, { name, value: key, disabled: locked(key) ? "" : undefined }),
    );
    const summary = shape("summary", {}, `${label}: ${chosen.size} of ${options.length}`);
    return [shape("details", {}, [summary, shape("div", {}, boxes)])];
  },
  flow: ({ name, label, options }, chosen) => [
    shape(
      "ol",
      { "aria-label": label },
      options.map(([value, text, color, kind, hint]) =>
        shape("li", { "data-color": color }, [
          shape(
            "button",
            { type: "button", name, value, "aria-pressed": String(value === chosen) },
            [shape("small", {}, kind), shape("b", {}, text)],
          ),
          shape("p", { role: "tooltip" }, hint),
        ]),
      ),
    ),
  ],
};

/**
 * @param {Control} control
 * @param {string} value
 * @returns {Shape}
 */
export function controlShape(control, value) {
  const attributes = { class: `cx-control cx-${control.kind}`, "data-control": control.name };
  const key = `${control.kind} ${control.name}`;
  return { ...shape("div", attributes, CONTROL_SHAPES[control.kind](control, value)), key };
}

/**
 * Puts a value into a control's inputs, except into a box that is being typed in.
 * @param {Element} root
 * @param {Control} control
 * @param {string} value
 */
export function showValue(root, { name, kind, log, step }, value) {
  const chosen = new Set(value.split("_"));
  for (const input of inputsOf(root, name)) {
    if (input.type === "checkbox") {
      input.checked = kind === "toggle" ? value === "1" : chosen.has(input.value);
    } else if (input.type === "range") {
      input.value = log ? String(Math.log10(Number(value))) : value;
      const share = (Number(input.value) - Number(input.min)) / (+input.max - Number(input.min));
      input.style.setProperty("--cx-share", `${100 * (share || 0)}%`);
    } else if (!input.dataset.typing) {
      input.value = kind === "slider" ? briefly(value, step) : value;
    }
  }
}

/**
 * @param {Element} root
 * @param {Control} control
 * @param {HTMLInputElement} input
 */
export function readValue(root, { name, kind, log, low, high, step }, input) {
  if (kind === "toggle") return input.checked ? "1" : "0";
  if (kind === "columns") {
    return inputsOf(root, name)
      .flatMap((box) => (box.checked ? [box.value] : []))
      .join("_");
  }
  if (input.type !== "range" || !log) return input.value;
  // The ends are exact, though their logarithms were rounded.
  const ends = { [input.min]: low, [input.max]: high };
  const value = ends[Number(input.value).toFixed(2)] ?? 10 ** Number(input.value);
  return String(step === 1 ? Math.round(value) : Number(value.toPrecision(3)));
}

/**
 * @param {Element} root
 * @param {string} name
 */
function inputsOf(root, name) {
  const found = root.querySelectorAll(`[data-control="${name}"] :is(input, select)[name]`);
  return /** @type {HTMLInputElement[]} */ ([...found]);
}

/**
 * Four figures, or as many as tell one step from the next.
 * @param {string} value
 * @param {number} step
 */
function briefly(value, step) {
  const needed = Math.ceil(Math.log10(Math.abs(Number(value) / step) + 1));
  return String(Number(Number(value).toPrecision(Math.min(Math.max(needed, 4), 17))));
}
