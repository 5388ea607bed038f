// @ts-check
"use strict";

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const show = /** @type {HTMLSelectElement} */ (document.getElementById("show"));
const count = /** @type {HTMLOutputElement} */ (document.getElementById("count"));
const nothing = /** @type {HTMLElement} */ (document.getElementById("nothing"));

/** @type {{element: HTMLDetailsElement, text: string}[]} */
const items = Array.from(document.querySelectorAll("details"), (element) => {
  // Not the labels, which every item has.
  const parts = element.querySelectorAll("time, .badge, .what > *, pre, dd");
  return { element, text: Array.from(parts, (part) => part.textContent).join("\n").toLowerCase() };
});

/** @returns {void} */
function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const { element, text } of items) {
    const isOfKind = !show.value || element.classList.contains(show.value);
    element.hidden = !isOfKind || !words.every((word) => text.includes(word));
    shown += Number(!element.hidden);
  }
  document.querySelectorAll("section").forEach((day) => {
    day.hidden = !day.querySelector("details:not([hidden])");
  });
  count.value = shown < items.length ? `${shown} of ${items.length}` : "";
  nothing.hidden = shown > 0;
}

search.addEventListener("input", applyFilters);
show.addEventListener("change", applyFilters);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
});
applyFilters();
