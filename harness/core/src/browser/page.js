// Runs before each document's own scripts. `masks` is a list of selectors.
(masks => {
  if (window.__loopproof) return window.__loopproof;
  const later = window.setTimeout.bind(window);
  const frame = window.requestAnimationFrame.bind(window);

  // A remote browser lacks our launch flags, and WebRTC passes any proxy.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) delete window[name];

  // Short timers count as pending work. One that a timer sets is a ticker, and would never end.
  const timers = new Set();
  let inTimer = false;
  const cancel = window.clearTimeout.bind(window);
  window.clearTimeout = id => { timers.delete(id); cancel(id) };
  window.setTimeout = (callback, delay, ...rest) => {
    if (typeof callback !== "function") return later(callback, delay);
    const id = later(() => {
      timers.delete(id);
      inTimer = true;
      try { callback.apply(window, rest) } finally { inTimer = false }
    }, delay);
    if (!inTimer && !(delay > 1000)) timers.add(id);
    return id;
  };

  // A blinking caret makes one page two pictures, and a native list passes clicks to what lies beneath it.
  const css = `* { caret-animation: manual !important } select, ::picker(select) { appearance: base-select !important }` +
    masks.map(mask => `:is(${mask}) { filter: brightness(0) !important; background-color: #000 !important }`).join("");
  const roots = (root = document) => [root, ...[...root.querySelectorAll("*")].flatMap(node => node.shadowRoot ? roots(node.shadowRoot) : [])];
  const sheets = new WeakMap();
  function style(root) {
    // A popup keeps its window when its first page loads, and a sheet belongs to one document.
    if (!sheets.has(document)) sheets.set(document, new CSSStyleSheet()).get(document).replaceSync(css);
    if (!root.adoptedStyleSheets.includes(sheets.get(document))) root.adoptedStyleSheets.push(sheets.get(document));
  }
  style(document);

  const CONTROLS = "a[href], button, input, select, textarea, summary, iframe, canvas, embed, object, [role=button], [role=link], " +
    "[role=menuitem], [role=checkbox], [role=switch], [role=tab], [role=option], [onclick], [contenteditable]:not([contenteditable=false])";
  const squeeze = text => (text || "").replace(/\s+/g, " ").trim().slice(0, 80);
  const labelOf = node => squeeze(node.getAttribute("aria-label") ||
    (node.matches("input[type=submit], input[type=button]") ? node.value : "") ||
    [...node.labels?.[0]?.childNodes ?? []].filter(child => !child.contains(node)).map(child => child.textContent).join(" ") ||
    node.innerText || node.title || node.alt || node.placeholder);

  // Where every control is, and what it would do or send.
  const layout = () => location.href + roots().flatMap(root => [...root.querySelectorAll(CONTROLS)]).map(node => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return [x, y, width, height].map(Math.round).concat(node.tagName, squeeze(node.textContent), node.href, node.value, node.checked,
      node.disabled, node.form?.getAttribute("action"), node.getAttribute("formaction")).join();
  }).join();

  function kindOf(node) {
    if (node.matches("input[type=password]")) return "password";
    if (node.matches("input[type=file]")) return "file";
    if (node.matches("input, button") && ["submit", "image"].includes(node.type) && node.form) return "submit";
    if (node.matches("select, summary, input:is([type=checkbox], [type=radio], [type=range], [type=color])")) return "choice";
    if (node.matches("input:not([type=button], [type=reset], [type=submit], [type=image])")) return "text";
    if (node.matches("textarea") || node.isContentEditable) return "textarea";
    if (node.matches("a[href]")) return "link";
    if (node.matches("iframe, canvas, embed, object")) return "opaque";
    return node.matches(CONTROLS) ? "control" : node.tagName.includes("-") ? "opaque" : "plain";
  }

  function describe(hit, listenersOf) {
    const listens = (node, events) => Object.keys(listenersOf(node)).some(name => events.test(name));
    const ACTING = /click|mouse(down|up)|pointer(down|up)|touch|^(change|input|blur|focusout)$|^key/;
    const around = [window, document];
    for (let node = hit; node; node = node.parentElement ?? node.getRootNode().host) around.push(node);
    const node = around.slice(2).map(node => node.control ?? node).find(node => node.matches(CONTROLS)) ?? hit;
    const watches = events => [node, ...around].some(node => listens(node, events));
    const kind = kindOf(node), form = node.form;
    const button = kind === "submit" ? node : form?.querySelector("button:not([type=button], [type=reset]), input[type=submit]");
    const attribute = name => button?.getAttribute("form" + name) ?? form.getAttribute(name) ?? "";
    return {
      kind, label: labelOf(node), href: String(node.href ?? ""), download: node.hasAttribute("download"),
      scripted: listens(node, ACTING),
      watched: watches(ACTING), clicksWatched: watches(/^click$/), keysWatched: watches(/^key/),
      form: form && {
        posts: attribute("method").toLowerCase() === "post", action: attribute("action"), button: button ? labelOf(button) : "",
        hasPassword: !!form.querySelector("input[type=password]"), scripted: around.some(node => listens(node, /^submit$/)),
      },
    };
  }

  const moving = () => document.getAnimations().some(animation =>
    animation.playState === "running" && isFinite(animation.effect?.getComputedTiming().endTime));
  const idle = () => document.readyState === "complete" && !timers.size && !moving();
  let stirred = false, watchedLayout = "";
  const observer = new MutationObserver(() => stirred = true);
  addEventListener("scroll", () => stirred = true, { capture: true, passive: true });

  const api = {
    // Prepares the page for a screenshot, and notes any change from now on. Returns whether the page is idle.
    watch() {
      masks.forEach(mask => document.querySelector(mask));
      (masks.length ? roots() : [document]).forEach(style);
      observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
      observer.takeRecords();
      [stirred, watchedLayout] = [false, layout()];
      return idle();
    },

    // `unchanged` says that a screenshot taken since watch() shows the page as it will stay.
    report() {
      const unchanged = !stirred && !observer.takeRecords().length && idle() && watchedLayout === layout();
      observer.disconnect();
      return { unchanged, url: location.href, layout: watchedLayout, scale: visualViewport.scale };
    },

    // Resolves to true after a frame in which nothing is left to finish, or to false after `most` milliseconds.
    async settle(most) {
      const end = performance.now() + most, scrolled = () => [scrollX, scrollY].join();
      for (;;) {
        const before = scrolled();
        await new Promise(done => { frame(() => later(done)); later(done, 100) });
        if (idle() && before === scrolled()) return true;
        if (performance.now() >= end) return timers.clear() ?? false;
      }
    },

    // Describes what is under a pixel of the screenshot or, without one, what holds the focus.
    inspect(pixel, listenersOf) {
      const { scale, offsetLeft, offsetTop } = visualViewport;
      const pick = root => pixel ? root.elementFromPoint(pixel[0] / scale + offsetLeft, pixel[1] / scale + offsetTop) : root.activeElement;
      let hit = pick(document);
      while (hit?.shadowRoot && pick(hit.shadowRoot) && pick(hit.shadowRoot) !== hit) hit = pick(hit.shadowRoot);
      return { layout: layout(), text: document.body?.innerText ?? "", element: hit ? describe(hit, listenersOf) : { kind: "opaque" } };
    },

    url: () => location.href,

    read(selector) {
      let node;
      try {
        node = document.querySelector(selector);
      } catch (error) {
        return { badSelector: String(error) };
      }
      return { text: node && (node.matches("input, textarea, select") ? node.value : node.innerText) };
    },
  };
  return Object.defineProperty(window, "__loopproof", { value: Object.freeze(api) }).__loopproof;
})
