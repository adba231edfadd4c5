// The messages to and from session.py and screen.py.
/** @import { Chart, Mark } from "../../present/web/types.js" */

/**
 * controls.py says which kinds have which of the optional properties.
 * @typedef {object} Control
 * @property {"slider" | "whole" | "toggle" | "segments" | "select" | "data" | "columns" | "flow"} kind
 * @property {string} name
 * @property {string} label
 * @property {number} low
 * @property {number} high
 * @property {number} step
 * @property {boolean} log
 * @property {number} most
 * @property {string[][]} options Each is a value and its label, and in a flow its notes too.
 */

/**
 * @typedef {object} Panel
 * @property {string} name
 * @property {number} weight
 * @property {string} control
 * @property {string[] | null} status
 * @property {boolean} chart
 * @property {string[] | null} console
 */

/**
 * @typedef {object} Parts
 * @property {{title: string, advice: string, tour: string[][]}} about
 * @property {Control[]} controls
 * @property {Record<string, string>} values
 * @property {{name: string, label: string, enabled: boolean, plays: boolean}[]} buttons
 * @property {string} query
 * @property {number} frameSeconds Zero unless the explorer is playing.
 * @property {Panel[][]} rows
 * @property {string[][]} readings
 * @property {string} remark
 * @property {string[][]} formulas
 * @property {string} code
 * @property {string} footnote
 */

/**
 * @typedef {object} Answer
 * @property {"answer"} type
 * @property {Partial<Parts>} [parts] Those that have changed.
 * @property {Record<string, Omit<Chart, "marks"> & {marks: (Mark | string)[]}>} [charts] Those that
 *   have changed. A mark that is as it was is given by its key.
 * @property {number} [glide]
 * @property {string} [notice]
 * @property {boolean} [failed]
 * @property {string} [table]
 * @property {string[]} [download]
 */

/** @typedef {Answer | {type: "progress", stage: string, done: number}} Incoming */
/** @typedef {{type: string} & Record<string, unknown>} Outgoing */

export {};
