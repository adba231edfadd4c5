// The JSON form of a chart, as drawing.py resolves it, and what the painter makes of it.

/**
 * @typedef {object} Scale
 * @property {string} title
 * @property {number[]} domain
 * @property {boolean} log
 * @property {string[]} categories
 * @property {"number" | "integer" | "percent"} format
 * @property {boolean} hidden
 */

/**
 * A coordinate of each element, with null where it has none.
 * @typedef {(number | null)[]} Channel
 */

/**
 * marks.py says which kinds have which of the optional properties.
 * @typedef {object} Mark
 * @property {"points" | "line" | "polygon" | "segments" | "rects" | "text" | "rule" | "image" | "surface"} kind
 * @property {string} key
 * @property {string} name
 * @property {string[]} labels
 * @property {string[]} colors Element i has `colors[codes[i % codes.length]]`.
 * @property {number[]} codes
 * @property {string[]} shapes Coded as the colours are, or empty.
 * @property {string[]} groups Coded as the colours are, or empty.
 * @property {number} opacity
 * @property {boolean} clickable
 * @property {Channel} x A rule has only one of x and y.
 * @property {Channel} y
 * @property {Channel} [z]
 * @property {Channel} [x2]
 * @property {Channel} [y2]
 * @property {Channel} [z2]
 * @property {boolean} [draggable]
 * @property {number} [size]
 * @property {string} [shape]
 * @property {boolean} [hollow]
 * @property {number} [width]
 * @property {string} [dash]
 * @property {boolean} [arrow]
 * @property {string[]} [text]
 * @property {string} [anchor]
 * @property {boolean} [bold]
 * @property {number} [room]
 * @property {string} [pixels] A data URL.
 * @property {Channel} [values]
 * @property {number} [rows]
 * @property {number} [columns]
 * @property {boolean} [smooth]
 * @property {string} [title]
 */

/**
 * @typedef {Pick<Mark, "kind" | "name" | "opacity" | "shape" | "hollow" | "dash"> & {color: string}} LegendItem
 * @typedef {{title: string, stops: string[], domain: number[]}} ColorBar
 */

/**
 * @typedef {object} Chart
 * @property {Mark[]} marks
 * @property {Scale} x
 * @property {Scale} y
 * @property {Scale} [z]
 * @property {string} title
 * @property {string} caption
 * @property {string} description
 * @property {number} aspect
 * @property {boolean} equal
 * @property {number[]} view
 * @property {boolean} clickable
 * @property {LegendItem[]} legend
 * @property {ColorBar} [bar]
 */

/**
 * @typedef {object} ChartEvent
 * @property {"drag" | "click"} type
 * @property {"start" | "move" | "end"} [phase]
 * @property {string | null} mark
 * @property {number | null} index
 * @property {number} x
 * @property {number} y
 */

/**
 * A DOM element as it should be. One with a `key` keeps its node when its siblings change.
 * @typedef {object} Shape
 * @property {string} tag
 * @property {Record<string, string | number | undefined>} attributes
 * @property {string | Shape[]} content
 * @property {string} [key]
 */

/**
 * @typedef {{value: number, text: string}} Tick
 * @typedef {Pick<Frame, "width" | "em" | "measure">} Page What a layout has to fit.
 * @typedef {{left: number, top: number, width: number, height: number}} Box
 * @typedef {(x: number, y: number, z: number) => number[]} Projection To pixels, then nearness.
 */

/**
 * Where the plot lies in the picture, and how data maps on to it.
 * @typedef {object} Frame
 * @property {Box} plot
 * @property {number} width
 * @property {number} height
 * @property {number} em
 * @property {(text: string) => number} measure
 * @property {Projection} project
 * @property {(left: number, top: number) => number[]} invert
 * @property {Shape[]} guides Axes, ticks and grid lines.
 */

/**
 * An element of a mark that the pointer is on, and the pixel at which to point to it.
 * @typedef {{mark: Mark, index: number, at: number[]}} Hit
 */

/**
 * All that is kept about one painted element.
 * @typedef {object} View
 * @property {Chart} chart As it is on the screen.
 * @property {Frame} [frame]
 * @property {SVGSVGElement} svg
 * @property {HTMLElement} tip
 * @property {number[]} [turned] The azimuth and elevation that the user has chosen.
 * @property {boolean} frozen Whether a drag is holding the axes still.
 * @property {number} animation
 * @property {() => void} redraw
 * @property {(event: ChartEvent) => void} emit
 */

export {};
