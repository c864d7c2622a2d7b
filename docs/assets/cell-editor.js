// The editor of a code cell: prism-code-editor, which is a textarea over highlighted text.
import { defaultKeymap, editHistory, editorCommands } from "./vendor/editor/extensions/commands/index.js";
import { createEditor } from "./vendor/editor/index.js";
import "./vendor/editor/languages/python.js";
import "./vendor/editor/prism/languages/python.js";

// In the body, since instant navigation drops from the head whatever the next page lacks.
const link = Object.assign(document.createElement("link"), { rel: "stylesheet" });
link.href = new URL("cell-editor.css", import.meta.url).href;
export const styled = new Promise((resolve, reject) => {
  [link.onload, link.onerror] = [resolve, reject];
  document.body.append(link);
});

/**
 * @param {string} value
 * @param {{ run: () => void, leave: () => void }} actions
 */
export function open(value, { run, leave }) {
  const options = { language: "python", value, tabSize: 4, wordWrap: true };
  const editor = createEditor(null, options, editorCommands(defaultKeymap), editHistory());
  editor.textarea.setAttribute("aria-label", "Python code");
  editor.container.addEventListener(
    "keydown",
    (event) => {
      const isRun = event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
      if (!isRun && event.key !== "Escape") return;
      event.preventDefault();
      event.stopPropagation();
      (isRun ? run : leave)();
    },
    { capture: true },
  );
  return editor;
}
