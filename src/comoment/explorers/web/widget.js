// The entry point for anywidget, whose model carries the messages.
/** @import { Incoming, Outgoing } from "./types.js" */
import { mountExplorer } from "./explorer.js";

/**
 * @typedef {object} Model
 * @property {(message: Outgoing) => void} send
 * @property {(event: string, handle: (message: Incoming) => void) => void} on
 * @property {(event: string, handle: (message: Incoming) => void) => void} off
 */

export default {
  /** @param {{model: Model, el: HTMLElement}} view */
  render({ model, el }) {
    // Jupyter takes the arrow keys for itself, unless the focused element says otherwise.
    el.addEventListener("focusin", ({ target }) => {
      /** @type {Element} */ (target).setAttribute("data-lm-suppress-shortcuts", "true");
    });
    const explorer = mountExplorer(el, (message) => model.send(message));
    model.on("msg:custom", explorer.receive);
    explorer.connect({});
    return () => {
      model.off("msg:custom", explorer.receive);
      explorer.disconnect("");
    };
  },
};
