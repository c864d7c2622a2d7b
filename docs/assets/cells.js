// All that a page loads for its code cells, until the reader touches one. The rest is in cell.js.

/** @type {(number: unknown) => string} */
export const keyOf = (number) => `poolscope cell ${location.pathname} ${number}`;

/** @type {(element: Element, does: string) => Promise<void>} */
async function act(element, does) {
  try {
    await (await import("./cell.js")).act(element, does);
  } catch (error) {
    console.error(error);
    element.querySelector("[aria-live]")?.replaceChildren("Its scripts did not download. Try reloading the page.");
  }
}

addEventListener("click", ({ target }) => {
  const part = /** @type {Element} */ (target).closest(".cell-live > .cell-bar button, .cell-live > .highlight code");
  const [element, does] = [part?.closest(".cell-live"), part?.getAttribute("data-does")];
  // To select some code is not to ask for the editor.
  if (element && (does || getSelection()?.isCollapsed)) act(element, does ?? "edit");
});

document$.subscribe(() => {
  try {
    for (const element of document.querySelectorAll(".cell-live")) {
      if (sessionStorage.getItem(keyOf(element.getAttribute("data-cell")))) act(element, "restore");
    }
  } catch {
    // The browser allows this site no storage.
  }
});
