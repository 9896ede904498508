// Tells when the page has settled, and whether it changed while a screenshot was taken.

// A page that sets a longer timer is not waited for.
const LONGEST_AWAITED_TIMER_MS = 1000;
// A page that is not drawn gets no animation frames.
const LONGEST_FRAME_WAIT_MS = 100;

// Kept now, because the page may replace them, and trackTimers does.
const nativeSetTimeout = window.setTimeout.bind(window);
const nativeClearTimeout = window.clearTimeout.bind(window);
const nativeRequestFrame = window.requestAnimationFrame.bind(window);

// One for each document: a popup keeps its window when its first page loads, but a style sheet
// cannot move to the new document.
const styleSheets = new WeakMap();

function styleRules() {
  const rules = [
    // With a blinking caret, two screenshots of the same page would differ.
    "* { caret-animation: manual !important }",
    // A native list passes our clicks to whatever lies beneath it.
    "select, ::picker(select) { appearance: base-select !important }",
  ];
  return rules.join(" ");
}

// Adds our rules, unless the document has them.
function applyStyles() {
  let sheet = styleSheets.get(document);
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(styleRules());
    styleSheets.set(document, sheet);
  }
  if (!document.adoptedStyleSheets.includes(sheet)) {
    document.adoptedStyleSheets.push(sheet);
  }
}

const pendingTimers = new Set();

// Wraps the timer functions, so that short timers count as unfinished work.
function trackTimers() {
  let insideTimer = false;

  window.setTimeout = (callback, delay, ...args) => {
    if (typeof callback !== "function") {
      return nativeSetTimeout(callback, delay);
    }
    function fire() {
      pendingTimers.delete(id);
      insideTimer = true;
      try {
        callback.apply(window, args);
      } finally {
        insideTimer = false;
      }
    }
    const id = nativeSetTimeout(fire, delay);
    // A timer that another timer sets is most likely a ticker, which would never end.
    const isLong = delay > LONGEST_AWAITED_TIMER_MS;
    if (!insideTimer && !isLong) {
      pendingTimers.add(id);
    }
    return id;
  };

  window.clearTimeout = (id) => {
    pendingTimers.delete(id);
    nativeClearTimeout(id);
  };
}

const pendingBodies = new Set();

// Makes the reading of a response count as unfinished work.
function trackBodies() {
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"]) {
    const read = Response.prototype[name];
    Response.prototype[name] = function () {
      pendingBodies.add(this);
      return read.call(this).finally(() => pendingBodies.delete(this));
    };
  }
}

// An endless animation, such as a spinner, is not waited for.
function isRunningAndWillEnd(animation) {
  if (animation.playState !== "running") {
    return false;
  }
  return isFinite(animation.effect?.getComputedTiming().endTime);
}

function isIdle() {
  if (document.readyState !== "complete" || pendingTimers.size > 0 || pendingBodies.size > 0) {
    return false;
  }
  return !document.getAnimations().some(isRunningAndWillEnd);
}

// Resolves once the next frame has been drawn.
function nextFrame() {
  return new Promise((resolve) => {
    nativeRequestFrame(() => nativeSetTimeout(resolve));
    nativeSetTimeout(resolve, LONGEST_FRAME_WAIT_MS);
  });
}

function scrollPosition() {
  return `${scrollX},${scrollY}`;
}

// Resolves to true after a frame in which nothing is left to finish, or to false at the limit.
async function settle(limitMs) {
  const deadline = performance.now() + limitMs;
  while (true) {
    const positionBefore = scrollPosition();
    await nextFrame();
    if (isIdle() && scrollPosition() === positionBefore) {
      return true;
    }
    if (performance.now() >= deadline) {
      // Otherwise the same timers would delay the next step too.
      pendingTimers.clear();
      pendingBodies.clear();
      return false;
    }
  }
}

// Where a control is, and what it would do or send.
function controlState(control) {
  const { x, y, width, height } = control.getBoundingClientRect();
  return [...[x, y, width, height].map(Math.round), stateOf(control)].join();
}

// A text that changes whenever the address or any control does.
function layout() {
  const states = [];
  for (const root of rootsIn(document)) {
    for (const control of root.querySelectorAll(CONTROLS)) {
      states.push(controlState(control));
    }
  }
  return location.href + states.join();
}

let changedSinceWatch = false;
let layoutAtWatch = "";
const mutationObserver = new MutationObserver(noteChange);

function noteChange() {
  changedSinceWatch = true;
}

// Prepares the page for a screenshot and starts to note changes. Returns whether it is idle.
function watch() {
  applyStyles();
  remember();

  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  mutationObserver.observe(document, everything);
  // Discards the changes from before this call.
  mutationObserver.takeRecords();
  changedSinceWatch = false;
  layoutAtWatch = layout();
  return isIdle();
}

// Ends what watch began. `unchanged` says that a screenshot taken in between is still right.
function report() {
  const changed = changedSinceWatch || mutationObserver.takeRecords().length > 0;
  const unchanged = !changed && isIdle() && layout() === layoutAtWatch;
  mutationObserver.disconnect();
  return { unchanged, url: location.href, layout: layoutAtWatch, scale: visualViewport.scale };
}
