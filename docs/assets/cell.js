// A notebook's code cell, edited and run in place. Cells have a Python of their own, since with no special headers from
// the server the only way to stop a loop is to end its worker, and the explorers must outlive that.
/** @import { Scene } from "../../src/poolscope/widgets/static/view.js" */
import { keyOf } from "./cells.js";
import { Model } from "./model.js";
import { explain, Python, shared, Told, TooDeep, warmUp } from "./python.js";
import view from "./view/view.js";

/** @typedef {{ doing?: string, text?: string, error?: string, html?: string, scene?: Scene, held?: number }} News */

const KEYS = "Shift+Enter runs it. Esc leaves the editor.";
const GONE = "This picture's array or model went when Python was stopped. Run its cell again.";

/**
 * Those that the reader has touched in this visit, by page and number.
 * @type {Map<string, Cell>}
 */
const cells = new Map();
/**
 * Python is at work on the first.
 * @type {{ cell: Cell, show: (news: News) => void }[]}
 */
const runs = [];
const kernel = new Python((news) => runs[0]?.show(news));
const stop = () => kernel.end(new Told("Stopped."));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

class Cell {
  page = location.pathname;
  /** Its code when it last ran with no error, which is what the cells below build on. */
  ran;
  /** @type {ReturnType<typeof import("./cell-editor.js").open> | undefined} */
  #editor;
  /** @type {(() => void)[]} */
  #cleanUps = [];
  /** @type {string[]} */
  #published = JSON.parse(document.querySelector("[data-cells]")?.getAttribute("data-cells") ?? "");
  #number;
  #key;
  #listing;
  #buttons;

  /** @param {Element} element */
  constructor(element) {
    this.element = element;
    this.#number = Number(element.getAttribute("data-cell"));
    this.#key = keyOf(this.#number);
    this.#listing = /** @type {HTMLElement} */ (element.querySelector(".highlight"));
    this.ran = this.#published[this.#number];
    const [run, edit, reset] = element.querySelector(".cell-bar")?.querySelectorAll("button") ?? [];
    this.#buttons = { run, edit, reset };
  }

  async edit() {
    const caret = caretIn(this.#listing);
    const { textarea } = await this.#open(this.ran);
    textarea.setSelectionRange(caret, caret);
    textarea.focus();
    if (!this.#isRunning && matchMedia("(hover)").matches) this.#say(KEYS);
    kernel.start();
  }

  /** After a reload, the reader's code is shown again, and is not run. */
  async restore() {
    const [published, draft] = JSON.parse(sessionStorage.getItem(this.#key) ?? "[]");
    if (this.#editor || published !== this.ran) return;
    await this.#open(draft);
    this.#clear();
    this.#say("Your code was kept. Run it again, for its output and for the cells below.");
  }

  /** @param {string} code */
  async #open(code) {
    const { open, styled } = await import("./cell-editor.js");
    await styled;
    this.#editor ??= open(code, { run: () => this.run(), leave: () => this.#buttons.run.focus() });
    this.#editor.on("update", (draft) => this.#keep(draft));
    this.#listing.before(this.#editor.container);
    this.#listing.hidden = this.#buttons.edit.hidden = true;
    this.#buttons.reset.hidden = false;
    return this.#editor;
  }

  /** @param {string} draft */
  #keep(draft) {
    const published = this.#published[this.#number];
    try {
      if (draft === published) sessionStorage.removeItem(this.#key);
      else sessionStorage.setItem(this.#key, JSON.stringify([published, draft]));
    } catch {
      this.#say("The browser will not keep this code over a reload.");
    }
  }

  async run() {
    if (this.#isRunning) return;
    const before = this.ran;
    this.ran = this.#editor?.value ?? before;
    const codes = this.#published.slice(0, this.#number + 1).map((published, number) => {
      const code = cells.get(keyOf(number))?.ran ?? published;
      return [code, code !== published];
    });
    /** @type {HTMLElement | undefined} */
    let result;
    /** @param {News} news */
    const show = (news) => {
      if (news.doing) return this.#say(news.doing);
      // The old output stays until there is a new one, so that the page does not jump.
      result ??= this.#clear();
      this.#show(news, result);
    };
    this.#say(runs.length ? "Waiting for another cell…" : kernel.running ? "Running…" : "Starting Python…");
    runs.push({ cell: this, show });
    this.#offer("stop", "Stop");
    let isDone = false;
    try {
      isDone = await kernel.ask("kernel.run", this.#key, codes);
      this.#say(isDone ? (result ? "Done." : "Done, with nothing to show.") : "It failed.");
    } catch (error) {
      this.#say(error instanceof TooDeep ? "That nests deeper than a browser can follow." : explain(error));
    }
    runs.shift();
    if (!result && (isDone || this.#editor)) this.#clear();
    if (!isDone) this.ran = before;
    for (const text of result?.querySelectorAll("pre") ?? []) {
      if (text.scrollWidth > text.clientWidth || text.scrollHeight > text.clientHeight) text.tabIndex = 0;
    }
    this.#offer("run", "Run");
  }

  stop() {
    stop();
  }

  async reset() {
    if (this.#isRunning) {
      stop();
      await new Promise((resolve) => setTimeout(resolve));
    }
    this.#clear().remove();
    this.#editor?.remove();
    [this.#editor, this.ran] = [undefined, this.#published[this.#number]];
    this.#keep(this.ran);
    [this.#listing.hidden, this.#buttons.edit.hidden, this.#buttons.reset.hidden] = [false, false, true];
    this.#buttons.edit.focus();
    this.#say("");
  }

  get #isRunning() {
    return runs.some(({ cell }) => cell === this);
  }

  /** @type {(does: string, label: string) => void} */
  #offer(does, label) {
    this.#buttons.run.dataset.does = does;
    this.#buttons.run.textContent = label;
    this.#buttons.reset.hidden = false;
  }

  /** @param {string} text */
  #say(text) {
    this.element.querySelector(".cell-bar > span")?.replaceChildren(text);
  }

  /** An empty place for the output, instead of what was there. */
  #clear() {
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    const result = this.element.appendChild(make("div", "cell-result"));
    this.#cleanUps.push(() => result.remove());
    return result;
  }

  /** @type {(news: News, result: HTMLElement) => void} */
  #show({ text, error, html, scene, held }, result) {
    const printed = result.lastElementChild?.querySelector(":scope > .cell-text");
    if (text && printed) return printed.append(text);
    const output = result.appendChild(make("div", "cell-output"));
    if (text || error) {
      output.append(make("pre", error ? "cell-error" : "cell-text", error ?? text ?? ""));
    } else if (html) {
      output.innerHTML = html;
      for (const link of output.querySelectorAll("a[href^='site:']")) {
        link.setAttribute("href", new URL(`../${link.getAttribute("href")?.slice(5)}`, import.meta.url).href);
      }
    } else if (scene) {
      if (held === null) warmUp(scene.state);
      const model = new Model(scene, held === null ? shared : holder(this.#key, held));
      const el = output.appendChild(make("div", "cell-explorer"));
      this.#cleanUps.push(view.render({ model, el }), () => model.off());
    }
  }
}

/**
 * What answers for an explorer whose array or model is in the cells' Python.
 * @type {(key: string, held: unknown) => Pick<Python, "ask" | "running">}
 */
function holder(key, held) {
  return {
    running: true,
    async ask(_, ...args) {
      const scene = kernel.running && (await kernel.ask("kernel.respond", key, held, ...args));
      if (!scene) throw new Told(GONE);
      return scene;
    },
  };
}

/**
 * How many characters come before the place where the reader clicked.
 * @param {Element} listing
 */
function caretIn(listing) {
  const [code, selection, range] = [listing.querySelector("code"), getSelection(), new Range()];
  if (!selection?.anchorNode || !code?.contains(selection.anchorNode)) return 0;
  range.setStart(code, 0);
  range.setEnd(selection.anchorNode, selection.anchorOffset);
  return range.toString().length;
}

/** @type {(element: Element, does: string) => Promise<void> | void} */
export function act(element, does) {
  const key = keyOf(element.getAttribute("data-cell"));
  const cell = cells.get(key) ?? new Cell(element);
  cells.set(key, cell);
  return cell[/** @type {"edit" | "restore" | "run" | "stop" | "reset"} */ (does)]();
}

// A page that comes back has the reader's cells as they were. Nothing runs on where its Stop is out of reach.
document$.subscribe(() => {
  if (runs.some(({ cell }) => cell.page !== location.pathname)) stop();
  for (const element of document.querySelectorAll(".cell-live")) {
    const kept = cells.get(keyOf(element.getAttribute("data-cell")))?.element;
    if (kept && kept !== element) element.replaceWith(kept);
  }
});
