// Reads what a person could see on the page, if need be by scrolling.

const editedFields = new Set();

function trackEdits() {
  addEventListener("input", (event) => editedFields.add(event.composedPath()[0]), true);
}

function url() {
  return location.href;
}

function boxOf(element) {
  if (getComputedStyle(element).display !== "contents") {
    return element.getBoundingClientRect();
  }
  const contents = document.createRange();
  contents.selectNodeContents(element);
  return contents.getBoundingClientRect();
}

function overlap(a, b) {
  const width = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const height = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  // Text for screen readers is kept in a box of one pixel.
  return width > 1 && height > 1;
}

function isShown(element) {
  const box = boxOf(element);
  const viewport = new DOMRect(0, 0, innerWidth, innerHeight);
  const { scrollWidth, scrollHeight } = document.documentElement;
  const page = new DOMRect(-scrollX, -scrollY, scrollWidth, scrollHeight);
  if (getComputedStyle(element).visibility !== "visible") {
    return false;
  }
  let canBeScrolledTo = false;
  for (const ancestor of selfAndAncestors(element)) {
    const style = getComputedStyle(ancestor);
    const isPage = ancestor === document.body || ancestor === document.documentElement;
    const cuts = !isPage && /^(hidden|clip)$/.test(style.overflow);
    const isCutOff = cuts && !canBeScrolledTo && !overlap(box, ancestor.getBoundingClientRect());
    if (style.opacity === "0" || isCutOff) {
      return false;
    }
    canBeScrolledTo ||= ancestor !== element && /auto|scroll/.test(style.overflow);
    if (style.position === "fixed") {
      return overlap(canBeScrolledTo ? ancestor.getBoundingClientRect() : box, viewport);
    }
  }
  return overlap(box, canBeScrolledTo ? box : page);
}

// innerText leaves out what is not laid out, but not what is transparent or out of sight.
function shownText(element) {
  if (element.matches("input, textarea, select")) {
    return element.value;
  }
  let text = element.innerText ?? element.textContent;
  for (const inner of element.querySelectorAll("*")) {
    const hasWords = Array.from(inner.childNodes).some((node) => node.data?.trim());
    const isLaidOut = inner.getClientRects().length > 0;
    if (hasWords && isLaidOut && inner.innerText && !isShown(inner)) {
      text = text.replace(inner.innerText, "");
    }
  }
  return text;
}

// As Shown in snapshot.rs, for each element that matches and is shown.
function read(selector) {
  let elements;
  try {
    elements = Array.from(document.querySelectorAll(selector));
  } catch (error) {
    return { badSelector: String(error) };
  }
  // A field that is edited in place shows its text in any element around it. Others do not.
  const isNested = (a, b) => a.contains(b) || b.contains(a);
  const showsEdit = (element, field) =>
    field === element || (field.isContentEditable && isNested(element, field));
  return elements.filter(isShown).map((element) => ({
    text: shownText(element),
    isEdited: Array.from(editedFields).some((field) => showsEdit(element, field)),
    isMasked: isMasked(element),
  }));
}
