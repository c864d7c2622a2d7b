// The boxes in a volume. Python has drawn each of their shapes and worked out each place; this only looks them up.

/**
 * @typedef {[shape: number, x: number, y: number]} Place
 * @typedef {object} Moves What `drawing/volume.py` writes on a volume.
 * @property {Record<string, [number, ...(Place | 0)[]]>} moves By a cell's key: the first solid slice, and each box.
 * @property {[string, string[]][]} shapes A class, and the paths of a box.
 * @property {Record<string, [number, number]>} spots Where the mouse chooses each key.
 * @property {number} reach
 */

export class Volumes {
  /** @type {Map<SVGGElement, Moves>} */
  #tables = new Map();

  /** @param {Element} root */
  read(root) {
    /** @type {NodeListOf<SVGGElement>} */
    const volumes = root.querySelectorAll(".ps-volume[data-moves]");
    this.#tables = new Map([...volumes].map((volume) => [volume, JSON.parse(volume.dataset.moves ?? "")]));
  }

  /** @param {string | null} key */
  show(key) {
    for (const [volume, { moves, shapes }] of this.#tables) {
      const [cut, ...places] = moves[key ?? ""] ?? [0];
      for (const slice of volume.querySelectorAll(".ps-slice")) {
        slice.classList.toggle("ps-glass", Number(slice.getAttribute("data-depth")) < cut);
      }
      for (const [i, box] of [...volume.querySelectorAll(".ps-moving")].entries()) {
        const place = places[i];
        const [look, paths] = place ? shapes[place[0]] : ["", []];
        box.classList.toggle("ps-gone", look !== "");
        for (const [j, path] of [...box.children].entries()) path.setAttribute("d", paths[j] ?? "");
        if (place) /** @type {SVGElement} */ (box).style.transform = `translate(${place[1]}px, ${place[2]}px)`;
      }
    }
  }

  /**
   * The key nearest the mouse, if it is over a volume. The slice that is laid open comes first, as it hides the others.
   * @param {MouseEvent} event
   * @param {string | null} shown
   */
  keyAt(event, shown) {
    for (const [volume, { moves, spots, reach }] of this.#tables) {
      if (!volume.ownerSVGElement?.contains(/** @type {Node} */ (event.target))) continue;
      const mouse = new DOMPoint(event.clientX, event.clientY).matrixTransform(volume.getScreenCTM()?.inverse());
      let [best, least] = [shown, Infinity];
      for (const [key, [x, y]] of Object.entries(spots)) {
        const far = Math.max(Math.abs(x - mouse.x), Math.abs(y - mouse.y));
        const isOpen = moves[key]?.[0] === moves[shown ?? ""]?.[0] && far <= reach;
        const cost = isOpen ? far : far + reach;
        if (cost < least) [best, least] = [key, cost];
      }
      return best;
    }
    return null;
  }
}
