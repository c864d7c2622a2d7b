// What the scripts in docs/assets/ find beside them only in the built site: vendor.py's files and Material's events.

declare module "*/view/view.js" {
  const view: typeof import("../../src/poolscope/widgets/static/view.js").default;
  export default view;
}

declare module "*/vendor/pyodide/pyodide.mjs" {
  export const loadPyodide: typeof import("pyodide").loadPyodide;
}

declare module "*/vendor/editor/index.js" {
  export const createEditor: typeof import("prism-code-editor").createEditor;
}

declare module "*/vendor/editor/extensions/commands/index.js" {
  export { defaultKeymap, editHistory, editorCommands } from "prism-code-editor/commands";
}

declare module "*/languages/python.js";

declare const document$: { subscribe(listener: (page: Document) => void): void };
declare const location$: { subscribe(listener: (address: URL) => void): void };

// A worker has this too, and the types of a page do not.
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}
