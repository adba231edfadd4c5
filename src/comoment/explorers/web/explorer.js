// One explorer in an element. It knows no mathematics: it reports events, and draws the answers.
/** @import { Chart, ChartEvent } from "../../present/web/types.js" */
/** @import { Answer, Incoming, Outgoing, Parts } from "./types.js" */
import { shape, syncChildren } from "../../present/web/dom.js";
import { paint } from "../../present/web/painter.js";
import { createBanner } from "./banner.js";
import { readValue, showValue } from "./controls.js";
import { saveFile, sendFile } from "./files.js";
import { listenToInputs } from "./inputs.js";
import { explorerShapes } from "./layout.js";
import { createQueue } from "./queue.js";

/**
 * @param {HTMLElement} root
 * @param {(message: Outgoing) => void} transmit
 * @param {(answer: Answer) => void} [onAnswer]
 */
export function mountExplorer(root, transmit, onAnswer = () => {}) {
  root.classList.add("cx", "cm-page");
  syncChildren(root, [
    shape("div", { class: "cx-banner", role: "alert" }),
    shape("div", { class: "cx-page" }),
  ]);
  const [banner, body] = [createBanner(root.children[0]), root.children[1]];
  const queue = createQueue(transmit, (busy) => root.toggleAttribute("data-busy", busy));
  const parts = /** @type {Parts} */ ({});
  const own = { stop: -1, showsCode: false };
  /** @type {Record<string, Chart>} */
  const charts = {};
  /** @type {WeakMap<Element, Chart | string>} */
  const contentOf = new WeakMap();
  let [connected, uploading, timer] = [false, false, 0];

  /** @type {typeof queue.ask} */
  const ask = (message, topic) =>
    connected ? queue.ask(message, topic) : Promise.resolve(undefined);

  function draw(glide = 0) {
    if (!parts.about) return;
    syncChildren(body, explorerShapes(parts, own));
    for (const control of parts.controls) {
      if (!queue.holds(control.name)) showValue(root, control, parts.values[control.name]);
    }
    root.querySelectorAll(".cx-math").forEach((element, place) => {
      // MathML made from the explorer's own formulas and numbers, never from a user's text.
      const [, math] = parts.formulas[place];
      if (contentOf.get(element) !== math) element.innerHTML = math;
      contentOf.set(element, math);
    });
    for (const found of root.querySelectorAll("[data-chart]")) {
      const element = /** @type {HTMLElement} */ (found);
      const panel = element.dataset.chart ?? "";
      if (contentOf.get(element) === charts[panel]) continue;
      contentOf.set(element, charts[panel]);
      paint(element, charts[panel], (event) => report(panel, event), glide);
    }
  }

  /**
   * @param {string} panel
   * @param {ChartEvent} event
   */
  function report(panel, { type, phase, mark, index, x, y }) {
    if (type === "drag" && phase !== "move") return;
    const topic = type === "drag" ? `${panel} ${mark} ${index}` : undefined;
    ask({ type, panel, mark: mark ?? "", index: index ?? 0, x, y }, topic);
  }

  function keepPlaying() {
    if (timer || !parts.frameSeconds) return;
    timer = setTimeout(() => {
      timer = 0;
      if (parts.frameSeconds && !queue.holds("tick")) ask({ type: "tick" }, "tick");
      if (connected) keepPlaying();
    }, 1000 * parts.frameSeconds);
  }

  /** @param {File | undefined} file */
  async function upload(file) {
    if (!file || uploading) return;
    banner.notice("");
    uploading = true;
    try {
      await sendFile(file, ask, (done) => {
        if (uploading) banner.progress(`Sending ${file.name}`, done);
        else banner.notice("Stopped.");
        return uploading;
      });
    } catch {
      banner.notice(`${file.name} could not be read. Drop one file, and not a folder.`);
    }
    uploading = false;
    banner.finished();
  }

  /** @param {string} query */
  function follow(query) {
    banner.notice("");
    ask({ type: "link", query });
  }

  /** @type {Record<string, (button: HTMLButtonElement) => void>} */
  const actions = {
    press: ({ value }) => ask({ type: "press", name: value }),
    pause: () => ask({ type: "set", name: "playing", value: "0" }),
    dismiss: () => banner.notice(""),
    reset() {
      own.stop = -1;
      follow("");
    },
    tour({ value }) {
      own.stop = Number(value);
      follow(parts.about.tour[own.stop]?.[0] ?? "");
    },
    stop() {
      uploading = false;
      transmit({ type: "stop" });
    },
    async copy(button) {
      await navigator.clipboard.writeText(parts.code);
      button.dataset.done = "";
      setTimeout(() => delete button.dataset.done, 1200);
    },
  };

  /** @param {HTMLInputElement} input */
  function set(input) {
    const control = parts.controls.find(({ name }) => name === input.name);
    if (!control || !connected) return;
    banner.notice("");
    ask({ type: "set", name: input.name, value: readValue(root, control, input) }, input.name);
  }

  listenToInputs(root, {
    set,
    upload,
    act: (action, button) => actions[action](button),
    toggled() {
      own.showsCode = Boolean(root.querySelector(".cx-code[open]"));
      draw();
    },
  });

  return {
    /** @param {Record<string, string>} opening What session.py needs to restore the state. */
    connect(opening) {
      connected = true;
      root.removeAttribute("data-lost");
      banner.notice("");
      ask({ type: "open", ...opening });
    },

    /** @param {string} why */
    disconnect(why) {
      connected = false;
      queue.clear();
      root.setAttribute("data-lost", "");
      banner.notice(why, false);
    },

    /** @param {Incoming} message */
    receive(message) {
      if (message.type === "progress") return banner.progress(message.stage, message.done);
      queue.answered(message, () => {
        Object.assign(parts, message.parts);
        for (const [name, chart] of Object.entries(message.charts ?? {})) {
          const known = new Map(charts[name]?.marks.map((mark) => [mark.key, mark]));
          const marks = chart.marks.flatMap((mark) =>
            typeof mark === "string" ? (known.get(mark) ?? []) : mark,
          );
          charts[name] = { ...chart, marks };
        }
        if (message.notice) banner.notice(message.notice);
        else if (!uploading) banner.finished();
        if (message.download) saveFile(message.download);
        draw(message.glide);
        onAnswer(message);
        keepPlaying();
      });
    },
  };
}
