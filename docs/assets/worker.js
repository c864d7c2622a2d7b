// Python, off the page's thread: answers {id, name, args} with poolscope.scenes.<name>(*args).
import { loadPyodide } from "./vendor/pyodide/pyodide.mjs";

/** Where Python finds the file that the reader chose last. */
const FOLDER = "/chosen";
const IO_ERROR = 29;
const STACK_BYTES = 200_000;
const START = `
import sys
sys.path.insert(0, "/poolscope.zip")
import bridge
bridge.start("${FOLDER}", "${new URL(".", import.meta.url)}")
`;

/** @param {string} name */
async function download(name) {
  const response = await fetch(new URL(name, import.meta.url));
  if (!response.ok) throw new Error(`${name} gave ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/**
 * Python knows only of its stack in memory. The browser's own is much smaller, and running out of that ends Python,
 * so have it raise RecursionError well before.
 * @param {any} pyodide
 */
function limitStack({ _module: c }) {
  const top = c._emscripten_stack_get_base();
  c._PyUnstable_ThreadState_SetStackProtection(c._PyThreadState_Get(), top - STACK_BYTES, STACK_BYTES);
}

async function start() {
  const env = { POOLSCOPE_EXPLORER: new URL("../explorer/", import.meta.url).href };
  const [pyodide, archive] = await Promise.all([loadPyodide({ env }), download("poolscope.zip")]);
  pyodide.FS.writeFile("/poolscope.zip", archive);
  pyodide.FS.mkdir(FOLDER);
  limitStack(pyodide);
  return { FS: pyodide.FS, call: pyodide.runPython(START) };
}

let isMounted = false;

/**
 * Python then reads only the slices that it asks for, so a model's weights stay on the disk.
 * @param {any} FS Emscripten's file system.
 * @param {File} file
 */
function mount(FS, file) {
  const { WORKERFS } = FS.filesystems;
  WORKERFS.reader = {
    /** @param {Blob} slice */
    readAsArrayBuffer(slice) {
      try {
        return new FileReaderSync().readAsArrayBuffer(slice);
      } catch {
        // It is a folder, or has changed since it was chosen. Any other kind of error would end Python.
        throw new FS.ErrnoError(IO_ERROR);
      }
    },
  };
  if (isMounted) FS.unmount(FOLDER);
  FS.mount(WORKERFS, { files: [file] }, FOLDER);
  isMounted = true;
}

const started = start();

self.onmessage = async ({ data: { id, name, args } }) => {
  try {
    const { FS, call } = await started;
    const json = JSON.stringify(args, (_, value) => {
      if (!(value instanceof File)) return value;
      mount(FS, value);
      return { "@file": value.name };
    });
    self.postMessage({ id, scene: JSON.parse(call(name, json)) });
  } catch (error) {
    const { message, pyodide_fatal_error: isFatal } = /** @type {Error & { pyodide_fatal_error?: true }} */ (error);
    self.postMessage({ id, error: String(message ?? error).trim(), isFatal });
  }
};
