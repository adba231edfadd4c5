// A line that floats over the page, for progress, a notice or a lost connection.
import { shape, syncChildren } from "../../present/web/dom.js";
import { buttonShape } from "./controls.js";

/** @param {Element} element */
export function createBanner(element) {
  let working = false;
  return {
    /** @param {string} text Empty to take the notice away. */
    notice(text, dismissible = true) {
      working = false;
      const close = dismissible ? [buttonShape("Dismiss", { "data-action": "dismiss" })] : [];
      syncChildren(element, text ? [shape("div", {}, [shape("p", {}, text), ...close])] : []);
    },

    /**
     * @param {string} stage
     * @param {number} done
     */
    progress(stage, done) {
      working = true;
      const bar = shape("progress", { value: done, "aria-label": stage });
      const stop = buttonShape("Stop", { "data-action": "stop" });
      syncChildren(element, [shape("div", {}, [shape("p", {}, stage), bar, stop])]);
    },

    finished() {
      if (working) this.notice("");
    },
  };
}
