// Keeps one message in flight. Of those waiting about one thing, only the latest is sent.
/** @import { Answer, Outgoing } from "./types.js" */

/** @typedef {{message: Outgoing, topic?: string, settle: (answer?: Answer) => void}} Waiting */

/**
 * @param {(message: Outgoing) => void} transmit
 * @param {(busy: boolean) => void} onBusy
 */
export function createQueue(transmit, onBusy) {
  /** @type {Waiting[]} The first is in flight. */
  const waiting = [];

  return {
    /**
     * @param {Outgoing} message
     * @param {string} [topic]
     * @returns {Promise<Answer | undefined>} Undefined if it was overtaken or the link was lost.
     */
    ask(message, topic) {
      return new Promise((settle) => {
        const overtaken = waiting.findIndex((one, place) => place && topic && one.topic === topic);
        if (overtaken > 0) waiting.splice(overtaken, 1)[0].settle();
        if (waiting.push({ message, topic, settle }) > 1) return;
        onBusy(true);
        transmit(message);
      });
    },

    /**
     * The next message leaves before the answer is drawn, so that the two ends work at once.
     * @param {Answer} answer
     * @param {() => void} draw
     */
    answered(answer, draw) {
      const asked = waiting.shift();
      if (waiting.length) transmit(waiting[0].message);
      draw();
      asked?.settle(answer);
      if (!waiting.length) onBusy(false);
    },

    /** @param {string} topic */
    holds: (topic) => waiting.some((one) => one.topic === topic),

    clear() {
      for (const one of waiting.splice(0)) one.settle();
      onBusy(false);
    },
  };
}
