// What gives an action its meaning: its target, what that would send, and the text beside it.
// The point is not known when the screenshot is taken, so all that is in view is remembered then.

const ROWS = "tr, li, article, dialog, [role=row], [role=listitem], [role=dialog]";
// A taller part of the page holds more than what is beside the target.
const TALLEST_SURROUNDINGS = 400;
// Otherwise, this much above the target counts as beside it.
const LINE_ABOVE = 48;
// A clock says nothing about the target.
const TICKING = /\d+:\d\d:\d\d|\d+ ?(s|secs?|seconds?)\b/g;

let remembered = null;

function stateOf(control) {
  const state = [
    control.tagName,
    shorten(control.textContent).replace(TICKING, ""),
    control.href,
    control.value,
    control.checked,
    control.disabled,
    control.getAttribute("formaction"),
  ];
  return state.join();
}

function stateOfForm(form) {
  // A field that is named "elements" hides the form's own property.
  const fields = Array.from(Reflect.get(HTMLFormElement.prototype, "elements", form));
  const values = fields.map((field) => [field.name, field.value, field.checked]);
  return [form.getAttribute("action"), form.getAttribute("method"), values].join();
}

// Each control and each text in view, with its box and what it says.
function leavesIn(roots) {
  const leaves = [];
  const forms = new Map();
  const animations = roots.flatMap((root) => root.getAnimations());
  const running = animations.filter((it) => it.playState === "running");
  const animated = new Set(running.map((it) => it.effect?.target));
  function add(element, state, form) {
    const box = element.getBoundingClientRect();
    const isInView = box.width > 0 && box.bottom > 0 && box.top < innerHeight;
    if (!isInView && !element.matches(":focus")) {
      return;
    }
    if (form && !forms.has(form)) {
      forms.set(form, stateOfForm(form));
    }
    const mover = animated.size > 0 && selfAndAncestors(element).find((it) => animated.has(it));
    leaves.push({ element, box, state, mover, sends: forms.get(form) ?? "" });
  }
  for (const root of roots) {
    for (const control of root.querySelectorAll(CONTROLS)) {
      add(control, stateOf(control), control.form);
    }
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const { data, parentElement } = texts.currentNode;
      const words = data.trim();
      if (words && parentElement && parentElement !== document.body) {
        add(parentElement, words.replace(TICKING, ""), null);
      }
    }
  }
  return leaves;
}

function remember() {
  const roots = rootsIn(document);
  const focus = targetAt(null, anyShadowOf);
  remembered = { url: location.href, focus, leaves: leavesIn(roots) };
  for (const root of roots) {
    for (const frame of root.querySelectorAll("iframe, frame")) {
      scriptIn(frame)?.remember();
    }
  }
}

function holdsPoint(box, [x, y]) {
  return box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
}

function centreOf(box) {
  return [box.x + box.width / 2, box.y + box.height / 2];
}

function hasOwnWords(element) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data, parentElement } = texts.currentNode;
    if (data.trim() && !parentElement.closest(`${CONTROLS}, script, style`)) {
      return true;
    }
  }
  return false;
}

// The target's row, or else the least part of the page that has words besides those of controls.
function surroundingsOf(target) {
  const isSmall = (element) =>
    element !== document.body && element.getBoundingClientRect().height <= TALLEST_SURROUNDINGS;
  const ancestors = selfAndAncestors(target).slice(0, -1).filter(isSmall);
  const container =
    ancestors.find((it) => it.matches(ROWS)) ??
    ancestors.slice(1).find(hasOwnWords) ??
    ancestors.find((it) => it.matches("form"));
  if (container) {
    return { container, box: container.getBoundingClientRect() };
  }
  const { top, height } = target.getBoundingClientRect();
  const line = new DOMRect(0, top - LINE_ABOVE, innerWidth, height + LINE_ABOVE);
  const isPage = target === document.body || target === document.documentElement;
  return { container: document.documentElement, box: isPage ? new DOMRect() : line };
}

function meaningIn(leaves, target, point, { container, box }) {
  const targets = [];
  const beside = [];
  for (const leaf of leaves) {
    // What drifts past the target says nothing about it, though a control may be what was meant.
    const drifts = leaf.mover && !selfAndAncestors(target).includes(leaf.mover);
    if (holdsPoint(leaf.box, point) && (!drifts || leaf.element.matches(CONTROLS))) {
      targets.push(leaf.state + leaf.sends);
    }
    // What has been replaced since is judged by its place alone.
    const belongs = (it) => !it.isConnected || selfAndAncestors(it).includes(container);
    if (!drifts && holdsPoint(box, centreOf(leaf.box)) && belongs(leaf.element)) {
      beside.push(leaf.state);
    }
  }
  return JSON.stringify([targets, beside]);
}

// As Inspection in snapshot.rs, for the innermost target. `point` is in this document's pixels.
function inspectInside(point) {
  const hit = targetAt(point, anyShadowOf) ?? document.documentElement;
  const target = firstControl(selfAndAncestors(hit)) ?? hit;
  const box = target.getBoundingClientRect();
  const place = point ?? centreOf(box);
  const surroundings = surroundingsOf(target);
  // A key that no element has the focus for goes to the page as a whole.
  const isAimed = point || target !== document.body;
  const meaning = (url, leaves) =>
    url + (isAimed ? meaningIn(leaves, target, place, surroundings) : "");
  const hasLostFocus = !point && remembered?.focus !== hit && remembered?.focus?.isConnected;
  const found = {
    innerLabel: target.matches(CONTROLS) || target.childElementCount === 0 ? labelOf(target) : "",
    isPassword: target.matches(PASSWORD_FIELDS),
    isMasked: isMasked(target),
    isOnlyDrawn: target.matches(OPAQUE_ELEMENTS),
    meaning: meaning(location.href, leavesIn(rootsIn(document))),
    meaningShown: remembered && !hasLostFocus ? meaning(remembered.url, remembered.leaves) : null,
  };
  const inner = target.matches("iframe, frame") && scriptIn(target);
  if (!inner) {
    return found;
  }
  const corner = [box.left + target.clientLeft, box.top + target.clientTop];
  const inside = inner.inspectInside(point && [point[0] - corner[0], point[1] - corner[1]]);
  return {
    ...inside,
    isMasked: found.isMasked || inside.isMasked,
    meaning: found.meaning + inside.meaning,
    meaningShown: inside.meaningShown && found.meaningShown + inside.meaningShown,
  };
}

// `pixel` is one of the screenshot. `getListeners` is DevTools' getEventListeners, which only the
// caller can reach.
function inspect(pixel, getListeners) {
  const { scale, offsetLeft, offsetTop } = visualViewport;
  const point = pixel && [pixel[0] / scale + offsetLeft, pixel[1] / scale + offsetTop];
  const hit = targetAt(point, (element) => element.shadowRoot);
  const element = hit ? describe(hit, getListeners) : { kind: "opaque" };
  return { ...inspectInside(point), element };
}
