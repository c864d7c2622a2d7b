// Bring the page in line with new HTML, keeping the elements that stay: a dragged slider, a focused box, and cells,
// since styling and laying out new ones would be most of a redraw.
/** @import { Input } from "./controls.js" */
import { rectOf } from "./dom.js";

/** @typedef {(input: Input) => boolean} IsKept Whether the reader's value is newer than the HTML's. */

const INPUTS = "input, select, textarea";

/** @type {(parent: Element, html: string, isKept: IsKept) => void} */
export function morph(parent, html, isKept) {
  const template = document.createElement("template");
  template.innerHTML = html;
  morphChildren(parent, template.content, isKept);
}

/** @type {(node: Node) => node is Element} */
function isElement(node) {
  return node.nodeType === Node.ELEMENT_NODE;
}

/**
 * Elements of one identity are the same element: a cell is known by its place, and others by first class and name.
 * @param {Node} node
 */
function identity(node) {
  if (!isElement(node)) return "text";
  if (node.matches(".ps-cell")) return `${rectOf(node).getAttribute("x")} ${rectOf(node).getAttribute("y")}`;
  // Only the view's own classes count: the site's theme adds one to whatever has the focus.
  return `${node.nodeName} ${node.getAttribute("class")?.match(/^ps-\S*/)?.[0]} ${node.getAttribute("data-name")}`;
}

/** @param {Node} parent */
function childrenOf(parent) {
  const children = [];
  for (let child = parent.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** @type {(parent: Node, fresh: Node, isKept: IsKept) => void} */
function morphChildren(parent, fresh, isKept) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of childrenOf(parent)) {
    const name = identity(child);
    if (!unused.has(name)) unused.set(name, []);
    unused.get(name)?.push(child);
  }
  const children = childrenOf(fresh).map((node) => {
    // A kept frame would glide, and so trail behind a drag.
    const old = isElement(node) && node.matches(".ps-window, .ps-moving") ? null : unused.get(identity(node))?.shift();
    return old ? morphNode(old, node, isKept) : node;
  });
  // Moving an element would take its focus away, so clear the way first.
  for (const child of [...unused.values()].flat()) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** @type {(old: ChildNode, fresh: ChildNode, isKept: IsKept) => ChildNode} */
function morphNode(old, fresh, isKept) {
  if (!isElement(old) || !isElement(fresh)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  // What a reader has put in an input is not in its markup.
  const input = old.matches(INPUTS) ? /** @type {HTMLInputElement} */ (old) : null;
  if (!input && old.isEqualNode(fresh) && !old.querySelector(INPUTS)) return old;
  if (input && input.getAttribute("data-id") === fresh.getAttribute("data-id") && isKept(input)) return old;
  const { value, checked } = /** @type {HTMLInputElement} */ (fresh);
  // What the reader has opened stays open.
  if (old.matches("details[open]")) fresh.setAttribute("open", "");
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const name of fresh.getAttributeNames()) {
    if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name) ?? "");
  }
  morphChildren(old, fresh, isKept);
  if (input?.type === "checkbox") input.checked = checked;
  else if (input && input.value !== value) input.value = value;
  return old;
}
