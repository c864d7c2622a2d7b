// What the theme leaves undone for keyboards, screen readers, search and wide formulas.
const SCROLLERS = "pre > code, .cell-output, .cell-output pre, .md-typeset__scrollwrap, .katex-display";
const SMALLEST_FORMULA_PX = 11;

/** A wide formula shrinks to fit its column, as long as it stays legible. Past that it scrolls. */
function fitFormulas() {
  /** @type {NodeListOf<HTMLElement>} */
  const boxes = document.querySelectorAll(".katex-display");
  for (const box of boxes) {
    box.style.fontSize = "";
    if (box.scrollWidth <= box.clientWidth) continue;
    const size = (0.97 * parseFloat(getComputedStyle(box).fontSize) * box.clientWidth) / box.scrollWidth;
    box.style.fontSize = `${Math.max(size, SMALLEST_FORMULA_PX)}px`;
  }
}

/** Whatever scrolls sideways must take the focus, or the arrow keys cannot scroll it. */
function makeScrollersFocusable() {
  for (const element of document.querySelectorAll(SCROLLERS)) {
    if (element.scrollWidth > element.clientWidth) element.setAttribute("tabindex", "0");
  }
}

function adjust() {
  fitFormulas();
  makeScrollersFocusable();
}

document.querySelector(".md-search")?.setAttribute("aria-label", "Search");
// The search panel opens when its box takes the focus, so the box must give that up when the panel closes.
document.querySelector("#__search")?.addEventListener("change", (event) => {
  /** @type {HTMLElement | null} */
  const box = document.querySelector(".md-search__input");
  if (event.target instanceof HTMLInputElement && !event.target.checked) box?.blur();
});
document$.subscribe(() => document.fonts.ready.then(adjust));
document.fonts.addEventListener("loadingdone", adjust);
addEventListener("resize", adjust);
