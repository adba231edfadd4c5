// Brings the DOM into line with a list of shapes, touching only what differs.
/** @import { Shape } from "./types.js" */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
export const FARTHEST_PIXEL = 1e5;

/** @type {WeakMap<Element, Shape>} */
const shapeOfNode = new WeakMap();

/**
 * @param {string} tag
 * @param {Shape["attributes"]} attributes
 * @param {Shape["content"]} content
 * @returns {Shape}
 */
export function shape(tag, attributes = {}, content = "") {
  return { tag, attributes, content };
}

/**
 * @param {Element} parent
 * @param {Shape[]} shapes
 */
export function syncChildren(parent, shapes) {
  const keys = new Set(shapes.map((wanted) => wanted.key));
  let node = parent.firstElementChild;
  for (const wanted of shapes) {
    while (node && !keys.has(shapeOfNode.get(node)?.key)) node = discardNode(node);
    if (!node || node.localName !== wanted.tag || shapeOfNode.get(node)?.key !== wanted.key) {
      const namespace = wanted.tag === "svg" ? SVG_NAMESPACE : parent.namespaceURI;
      node = parent.insertBefore(document.createElementNS(namespace, wanted.tag), node);
    }
    syncNode(node, wanted);
    node = node.nextElementSibling;
  }
  while (node) node = discardNode(node);
}

/**
 * @param {Element} node
 * @param {Shape} wanted
 */
export function syncNode(node, wanted) {
  const before = shapeOfNode.get(node);
  if (before === wanted) return;
  shapeOfNode.set(node, wanted);
  for (const name in before?.attributes) {
    if (wanted.attributes[name] === undefined) node.removeAttribute(name);
  }
  for (const name in wanted.attributes) {
    const value = wanted.attributes[name];
    if (value !== undefined && value !== before?.attributes[name]) {
      node.setAttribute(name, String(value));
    }
  }
  if (typeof wanted.content !== "string") {
    if (typeof before?.content === "string") node.textContent = "";
    syncChildren(node, wanted.content);
  } else if (wanted.content !== (before?.content ?? "")) {
    node.textContent = wanted.content;
  }
}

/** @param {Element} node */
function discardNode(node) {
  const next = node.nextElementSibling;
  node.remove();
  return next;
}

/**
 * Path data through pixels. One that is not a number lifts the pen.
 * @param {number[][]} pixels
 */
export function pathThrough(pixels) {
  let path = "";
  let pen = "M";
  for (const [left, top] of pixels) {
    const visible = Number.isFinite(left + top);
    // A point far out of sight is drawn nearer, in the same direction: SVG overflows otherwise.
    const twentieths = 20 * Math.min(FARTHEST_PIXEL / Math.max(Math.abs(left), Math.abs(top)), 1);
    if (visible) {
      path += `${pen}${Math.round(left * twentieths) / 20} ${Math.round(top * twentieths) / 20}`;
    }
    pen = visible ? "L" : "M";
  }
  return path;
}
