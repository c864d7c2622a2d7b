// The top bar's buttons: back, link, code and save.
/** @import { Pointer } from "./pointer.js" */
/** @import { Requests } from "./requests.js" */
/** @import { Change, Model, Notify, Scene } from "./view.js" */
import { required, targetOf } from "./dom.js";

/** @typedef {() => Element | null | undefined} Finder Finds an element anew, after a redraw. */

const NOTICE_MS = 4000;
const PNG_ZOOM = 2;
const AS_CODE = "Link copied, as a line of Python. Run it in any notebook to open this picture.";

export class Tools {
  #root;
  #model;
  #requests;
  #pointer;
  #notify;
  /** @type {{ state: object, chosen: Finder }[]} */
  #history = [];
  /** @type {Finder | null} What takes the focus when the next answer is drawn. */
  #next = null;
  #drawer = "";
  #format = "";
  #timer = 0;

  /**
   * @param {HTMLElement} root
   * @param {Model} model
   * @param {Requests} requests
   * @param {Pointer} pointer
   * @param {Notify} notify
   */
  constructor(root, model, requests, pointer, notify) {
    this.#root = root;
    this.#model = model;
    this.#requests = requests;
    this.#pointer = pointer;
    this.#notify = notify;
    root.addEventListener("click", (event) => {
      const button = targetOf(event).closest("[data-action]");
      if (button) this.#act(button.getAttribute("data-action"), button);
    });
  }

  /**
   * Send a change, and remember the way back from one that opens another picture.
   * @param {Change} change
   * @param {Element} [from]
   */
  send(change, from) {
    const chosen = this.#finder(from);
    if (change.id === "@open") {
      this.#history.push({ state: this.#model.get("scene").state, chosen });
      this.#next = () => this.#root.querySelector("[data-action=back]");
    } else if (from?.matches(".ps-box")) {
      this.#next = chosen;
    }
    this.#requests.send(change);
  }

  /** @type {(scene: Scene, isOwnAnswer: boolean) => void} */
  show(scene, isOwnAnswer) {
    this.#showButtons();
    if (isOwnAnswer && this.#next) {
      reveal(this.#next());
      this.#next = null;
    }
    if (isOwnAnswer && scene.figure) this.#download(scene.figure, scene.title.replace(/[^\w.@-]+/g, "-").slice(0, 60));
  }

  stop() {
    clearTimeout(this.#timer);
  }

  /**
   * A box of a graph is known by its name, and anything else by its place among what can be chosen.
   * @type {(element: Element | undefined) => Finder}
   */
  #finder(element) {
    const all = () => [...this.#root.querySelectorAll("[data-change]")];
    const name = element?.getAttribute("data-name");
    const place = element ? all().indexOf(element) : -1;
    return () => (name && this.#root.querySelector(`.ps-box[data-name="${name}"]`)) || all()[place];
  }

  #showButtons() {
    this.#root.dataset.drawer = this.#drawer;
    this.#root.classList.toggle("ps-has-history", this.#history.length > 0);
    for (const name of ["code", "save"]) {
      this.#root.querySelector(`[data-action=${name}]`)?.setAttribute("aria-expanded", String(this.#drawer === name));
    }
  }

  /** @type {(action: string | null, button: Element) => void} */
  #act(action, button) {
    if (action === "code" || action === "save") {
      this.#drawer = this.#drawer === action ? "" : action;
      this.#showButtons();
    } else if (action === "svg" || action === "png") {
      this.#format = action;
      this.#requests.send({ id: "@figure", value: this.#pointer.key, isLatest: true });
    } else if (action === "back" && this.#history.length) {
      const { state, chosen } = required(this.#history.pop());
      this.#next = chosen;
      this.#requests.send({ id: "@open", value: state });
    } else if (action === "copy") {
      this.#copy(required(button.closest(".ps-code")?.querySelector(".ps-source")).textContent, "Code copied.");
    } else if (action === "link") {
      const { link } = this.#model.get("scene");
      if (!link) this.#notify("This picture is too large for a link.");
      else if (this.#model.get("_has_site") === false) this.#copy(`ps.explore("${link}")`, AS_CODE);
      else this.#copy(`${this.#model.get("link_base")}#${link}`, "Link copied. It opens this very picture.");
    }
  }

  /** @type {(text: string, done: string) => Promise<void>} */
  async #copy(text, done) {
    this.stop();
    try {
      await navigator.clipboard.writeText(text);
      this.#notify(done);
      this.#timer = setTimeout(() => this.#notify(this.#model.get("waiting") ?? ""), NOTICE_MS);
    } catch {
      // There is no clipboard on plain http, nor in some frames.
      this.#notify(text);
      getSelection()?.selectAllChildren(required(this.#root.querySelector(".ps-notice")));
    }
  }

  /** @type {(svg: string, name: string) => Promise<void>} */
  async #download(svg, name) {
    const format = this.#format;
    const blob = format === "png" ? await toPng(svg) : new Blob([svg], { type: "image/svg+xml" });
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), NOTICE_MS);
  }
}

/**
 * A new picture may be far shorter or taller than the last, so the page is scrolled to where the reader goes on.
 * @param {Element | null | undefined} element
 */
function reveal(element) {
  element?.scrollIntoView({ block: "nearest", inline: "nearest" });
  /** @type {HTMLElement | undefined} */ (element)?.focus({ preventScroll: true });
}

/** @type {(svg: string) => Promise<Blob>} */
async function toPng(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const [width, height] = [image.width * PNG_ZOOM, image.height * PNG_ZOOM];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  required(canvas.getContext("2d")).drawImage(image, 0, 0, width, height);
  return required(await new Promise((resolve) => canvas.toBlob(resolve)));
}
