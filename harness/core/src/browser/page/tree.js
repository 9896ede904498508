// The files of this folder, but for work.js, are the body of one function that runs in each
// document before the document's own scripts. script.rs joins them, gives the function the selectors
// of the `masks`, and calls what install.js returns. It drops indentation and every line that starts
// with two slashes, so no string may span lines.
//
// This one finds its way through shadow roots and frames.

const LONGEST_LABEL = 80;
const OPAQUE_ELEMENTS = "iframe, frame, canvas, embed, object";
const CONTROLS = [
  "a[href], button, input, select, textarea, summary",
  "[role=button], [role=link], [role=menuitem], [role=checkbox]",
  "[role=switch], [role=tab], [role=option]",
  "[onclick], [contenteditable]:not([contenteditable=false])",
  OPAQUE_ELEMENTS,
].join(", ");

const closedRoots = new WeakMap();

function trackClosedRoots() {
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    closedRoots.set(this, root);
    return root;
  };
}

function anyShadowOf(element) {
  return element.shadowRoot ?? closedRoots.get(element);
}

// The root itself, and every shadow root inside it at any depth.
function rootsIn(root) {
  const roots = [root];
  for (const element of root.querySelectorAll("*")) {
    const shadow = anyShadowOf(element);
    if (shadow) {
      roots.push(...rootsIn(shadow));
    }
  }
  return roots;
}

// The element and its ancestors, nearest first, through shadow roots.
function selfAndAncestors(element) {
  const chain = [];
  let current = element;
  while (current) {
    chain.push(current);
    current = current.parentElement ?? current.getRootNode().host;
  }
  return chain;
}

// Our functions inside a frame, unless it is of another origin.
function scriptIn(frame) {
  return frame.contentDocument?.defaultView?.__loopproof;
}

// The element under a point or, without a point, with the focus. `shadowOf` says which shadow roots
// it looks into.
function targetAt(point, shadowOf) {
  const targetIn = (root) => (point ? root.elementFromPoint(...point) : root.activeElement);
  let target = targetIn(document);
  while (target && shadowOf(target)) {
    const inner = targetIn(shadowOf(target));
    if (!inner || inner === target) {
      break;
    }
    target = inner;
  }
  return target;
}

// Collapses white space, and cuts the text to the length of a label.
function shorten(text) {
  const oneLine = (text || "").replace(/\s+/g, " ").trim();
  return oneLine.slice(0, LONGEST_LABEL);
}

// Whether a mask covers the element or any part of it.
function isMasked(element) {
  const isCovered = (mask) => selfAndAncestors(element).some((it) => it.matches(mask));
  return masks.some((mask) => isCovered(mask) || element.querySelector(mask) !== null);
}
