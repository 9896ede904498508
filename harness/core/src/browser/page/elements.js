// Describes an element, as Element and Form in element.rs.

const CHOICES =
  "select, summary, input:is([type=checkbox], [type=radio], [type=range], [type=color])";
const TEXT_FIELDS = "input:not([type=button], [type=reset], [type=submit], [type=image])";
const SUBMIT_BUTTONS = "button:not([type=button], [type=reset]), input[type=submit]";
const PASSWORD_FIELDS = "input[type=password]";

// The events that a click or a key can cause.
const INPUT_EVENTS =
  /click|mouse(down|up)|pointer(down|up)|touch|^(change|input|blur|focusout)$|^key/;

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
