// Adds filters and copy buttons, and opens what a link or the printer needs.
// The page can be read without it. It never writes markup, so the endpoint's text stays text.
"use strict";

const COPIED_FOR_MS = 1500;

function addCopyButton(box) {
  const text = box.querySelector("pre");
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), COPIED_FOR_MS);
  });
  box.prepend(button);
}

function applyFilters() {
  const verdict = document.getElementById("filter-verdict").value;
  const target = document.getElementById("filter-target").value;
  const words = document.getElementById("filter-text").value.trim().toLowerCase();
  const isFiltering = Boolean(verdict || target || words);

  for (const item of document.querySelectorAll("[data-verdict]")) {
    const hasVerdict = !verdict || item.dataset.verdict === verdict;
    const hasTarget = !target || item.dataset.targets.split(" ").includes(target);
    item.hidden = !(hasVerdict && hasTarget && wordsOf(item).includes(words));
  }
  for (const group of document.querySelectorAll(".target")) {
    const hasMatch = Boolean(group.querySelector(".check:not([hidden])"));
    group.hidden = isFiltering && !hasMatch;
    group.open = isFiltering && hasMatch;
  }
  const shown = (kind) => document.querySelectorAll(`${kind}:not([hidden])`).length;
  const counts = `findings: ${shown(".cause")}, checks: ${shown(".check")}`;
  document.getElementById("filter-count").value = isFiltering ? counts : "";
}

// Without the bodies, in which any short word would be found.
function wordsOf(item) {
  const parts = item.querySelectorAll(":scope > summary, :scope > .inside > :is(p, dl, .finding)");
  return Array.from(parts, (part) => part.textContent).join(" ").toLowerCase();
}

function reveal(hash) {
  const place = document.getElementById(hash.slice(1));
  for (let element = place; element; element = element.parentElement) {
    element.hidden = false;
    if (element.matches("details")) {
      element.open = true;
    }
  }
  place?.scrollIntoView();
}

function openForPrint() {
  const closed = document.querySelectorAll("details:not([open], .shot)");
  for (const details of closed) {
    details.open = true;
  }
  const closeAgain = () => closed.forEach((details) => (details.open = false));
  addEventListener("afterprint", closeAgain, { once: true });
}

document.querySelectorAll(".copyable").forEach(addCopyButton);

const filters = document.getElementById("filters");
filters.hidden = false;
filters.addEventListener("input", applyFilters);

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => reveal(link.hash));
}
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

addEventListener("beforeprint", openForPrint);
