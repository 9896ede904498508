// The part of loopproof that runs inside each document, before the document's own scripts.
//
// This file is one function expression. script.rs calls it with the selectors of the regions to
// black out, and then calls the functions that it returns. Before sending it, script.rs drops
// indentation and every line that starts with two slashes, so no string may span lines.
(function install(masks) {
  if (window.__loopproof) {
    return window.__loopproof;
  }

  // A page that sets a longer timer is not waited for.
  const LONGEST_AWAITED_TIMER_MS = 1000;
  // A page that is not drawn gets no animation frames.
  const LONGEST_FRAME_WAIT_MS = 100;
  const LONGEST_LABEL = 80;

  const OPAQUE_ELEMENTS = "iframe, canvas, embed, object";
  const CONTROLS = [
    "a[href], button, input, select, textarea, summary",
    "[role=button], [role=link], [role=menuitem], [role=checkbox]",
    "[role=switch], [role=tab], [role=option]",
    "[onclick], [contenteditable]:not([contenteditable=false])",
    OPAQUE_ELEMENTS,
  ].join(", ");
  const CHOICES =
    "select, summary, input:is([type=checkbox], [type=radio], [type=range], [type=color])";
  const TEXT_FIELDS = "input:not([type=button], [type=reset], [type=submit], [type=image])";
  const SUBMIT_BUTTONS = "button:not([type=button], [type=reset]), input[type=submit]";
  const PASSWORD_FIELDS = "input[type=password]";

  // The events that a click or a key can cause.
  const INPUT_EVENTS =
    /click|mouse(down|up)|pointer(down|up)|touch|^(change|input|blur|focusout)$|^key/;

  // Kept now, because the page may replace them, and trackTimers does.
  const nativeSetTimeout = window.setTimeout.bind(window);
  const nativeClearTimeout = window.clearTimeout.bind(window);
  const nativeRequestFrame = window.requestAnimationFrame.bind(window);

  // ---- Confinement ----

  // WebRTC passes any proxy, and a remote browser lacks the launch flags that prevent that.
  function removeWebRtc() {
    delete window.RTCPeerConnection;
    delete window.webkitRTCPeerConnection;
  }

  // ---- Styles ----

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
    const blackOut = "filter: brightness(0) !important; background-color: #000 !important";
    for (const mask of masks) {
      rules.push(`:is(${mask}) { ${blackOut} }`);
    }
    return rules.join(" ");
  }

  // Adds our rules to the document or to a shadow root, unless it has them.
  function applyStyles(root) {
    let sheet = styleSheets.get(document);
    if (!sheet) {
      sheet = new CSSStyleSheet();
      sheet.replaceSync(styleRules());
      styleSheets.set(document, sheet);
    }
    if (!root.adoptedStyleSheets.includes(sheet)) {
      root.adoptedStyleSheets.push(sheet);
    }
  }

  // The root itself, and every open shadow root inside it at any depth.
  function rootsIn(root) {
    const roots = [root];
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) {
        roots.push(...rootsIn(element.shadowRoot));
      }
    }
    return roots;
  }

  // ---- Settling ----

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

  // An endless animation, such as a spinner, is not waited for.
  function isRunningAndWillEnd(animation) {
    if (animation.playState !== "running") {
      return false;
    }
    return isFinite(animation.effect?.getComputedTiming().endTime);
  }

  function isIdle() {
    if (document.readyState !== "complete" || pendingTimers.size > 0) {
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
        return false;
      }
    }
  }

  // ---- Layout ----

  // Collapses white space, and cuts the text to the length of a label.
  function shorten(text) {
    const oneLine = (text || "").replace(/\s+/g, " ").trim();
    return oneLine.slice(0, LONGEST_LABEL);
  }

  // Where a control is, and what it would do or send.
  function controlState(control) {
    const { x, y, width, height } = control.getBoundingClientRect();
    const state = [
      ...[x, y, width, height].map(Math.round),
      control.tagName,
      shorten(control.textContent),
      control.href,
      control.value,
      control.checked,
      control.disabled,
      control.form?.getAttribute("action"),
      control.getAttribute("formaction"),
    ];
    return state.join();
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

  // ---- Changes during a screenshot ----

  let changedSinceWatch = false;
  let layoutAtWatch = "";
  const mutationObserver = new MutationObserver(noteChange);

  function noteChange() {
    changedSinceWatch = true;
  }

  // Prepares the page for a screenshot and starts to note changes. Returns whether it is idle.
  function watch() {
    // CSS would ignore a bad selector, and show what should be hidden. This throws instead.
    for (const mask of masks) {
      document.querySelector(mask);
    }
    // Finding shadow roots visits every element, which only masks are worth.
    const roots = masks.length > 0 ? rootsIn(document) : [document];
    for (const root of roots) {
      applyStyles(root);
    }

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

  // ---- Describing an element, as Element and Form in element.rs ----

  function kindOf(element) {
    const isSubmit = element.matches("input, button") && ["submit", "image"].includes(element.type);
    if (element.matches(PASSWORD_FIELDS)) return "password";
    if (element.matches("input[type=file]")) return "file";
    if (isSubmit && element.form) return "submit";
    if (element.matches(CHOICES)) return "choice";
    if (element.matches(TEXT_FIELDS)) return "text";
    if (element.matches("textarea") || element.isContentEditable) return "textarea";
    if (element.matches("a[href]")) return "link";
    if (element.matches(OPAQUE_ELEMENTS)) return "opaque";
    if (element.matches(CONTROLS)) return "control";
    // A custom element may hide anything in a closed shadow root.
    if (element.tagName.includes("-")) return "opaque";
    return "plain";
  }

  function inputButtonText(element) {
    return element.matches("input[type=submit], input[type=button]") ? element.value : "";
  }

  // The text of the element's <label>, without the element itself if the label wraps it.
  function labelElementText(element) {
    const texts = [];
    for (const child of element.labels?.[0]?.childNodes ?? []) {
      if (!child.contains(element)) {
        texts.push(child.textContent);
      }
    }
    return texts.join(" ");
  }

  function labelOf(element) {
    const label =
      element.getAttribute("aria-label") ||
      inputButtonText(element) ||
      labelElementText(element) ||
      element.innerText ||
      element.title ||
      element.alt ||
      element.placeholder;
    return shorten(label);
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

  // The first control among the elements. A <label> stands for the control that it labels.
  function firstControl(elements) {
    for (const element of elements) {
      const candidate = element.control ?? element;
      if (candidate.matches(CONTROLS)) {
        return candidate;
      }
    }
    return null;
  }

  // Whether any of the targets has a listener for an event whose name matches the pattern.
  function anyListens(targets, eventPattern, getListeners) {
    for (const target of targets) {
      const eventNames = Object.keys(getListeners(target));
      if (eventNames.some((name) => eventPattern.test(name))) {
        return true;
      }
    }
    return false;
  }

  // A button's `formaction` and `formmethod` override the form's `action` and `method`.
  function formSetting(form, button, name) {
    return button?.getAttribute("form" + name) ?? form.getAttribute(name) ?? "";
  }

  // `scripted` says whether a submit listener would see the form being sent.
  function describeForm(element, scripted) {
    const form = element.form;
    const button = kindOf(element) === "submit" ? element : form.querySelector(SUBMIT_BUTTONS);
    return {
      posts: formSetting(form, button, "method").toLowerCase() === "post",
      action: formSetting(form, button, "action"),
      button: button ? labelOf(button) : "",
      hasPassword: form.querySelector(PASSWORD_FIELDS) !== null,
      scripted,
    };
  }

  // Describes the control that `hit` is part of, or else `hit` itself.
  function describe(hit, getListeners) {
    const ancestors = selfAndAncestors(hit);
    const element = firstControl(ancestors) ?? hit;
    const eventPath = [...ancestors, document, window];
    const elementAndPath = [element, ...eventPath];

    const description = {
      kind: kindOf(element),
      label: labelOf(element),
      href: String(element.href ?? ""),
      download: element.hasAttribute("download"),
      scripted: anyListens([element], INPUT_EVENTS, getListeners),
      watched: anyListens(elementAndPath, INPUT_EVENTS, getListeners),
      clicksWatched: anyListens(elementAndPath, /^click$/, getListeners),
      keysWatched: anyListens(elementAndPath, /^key/, getListeners),
    };
    if (element.form) {
      const hasSubmitListener = anyListens(eventPath, /^submit$/, getListeners);
      description.form = describeForm(element, hasSubmitListener);
    }
    return description;
  }

  // The element of `root` under a pixel of the screenshot or, without a pixel, with the focus.
  function targetIn(root, pixel) {
    if (!pixel) {
      return root.activeElement;
    }
    const [x, y] = pixel;
    const { scale, offsetLeft, offsetTop } = visualViewport;
    return root.elementFromPoint(x / scale + offsetLeft, y / scale + offsetTop);
  }

  // The same for the whole document, looking into open shadow roots.
  function innermostTarget(pixel) {
    let target = targetIn(document, pixel);
    while (target?.shadowRoot) {
      const inner = targetIn(target.shadowRoot, pixel);
      if (!inner || inner === target) {
        break;
      }
      target = inner;
    }
    return target;
  }

  // `getListeners` is DevTools' getEventListeners, which only the caller can reach.
  function inspect(pixel, getListeners) {
    const hit = innermostTarget(pixel);
    return {
      layout: layout(),
      text: document.body?.innerText ?? "",
      element: hit ? describe(hit, getListeners) : { kind: "opaque" },
    };
  }

  // ---- Reading the page ----

  function url() {
    return location.href;
  }

  // The text or value of the first element that matches.
  function read(selector) {
    let element;
    try {
      element = document.querySelector(selector);
    } catch (error) {
      return { badSelector: String(error) };
    }
    if (!element) {
      return { text: null };
    }
    const isField = element.matches("input, textarea, select");
    return { text: isField ? element.value : element.innerText };
  }

  // ---- Installing ----

  removeWebRtc();
  trackTimers();
  applyStyles(document);
  addEventListener("scroll", noteChange, { capture: true, passive: true });

  // The page can neither replace these functions nor change them.
  const functions = Object.freeze({ settle, watch, report, inspect, url, read });
  Object.defineProperty(window, "__loopproof", { value: functions });
  return functions;
})
