// Usage: node precompile.js ASSETS. Rewrites the archives of the package and of the standard library in that folder.
// Bytecode belongs to one version of Python, so Pyodide itself does the compiling.
import { readFileSync, writeFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const assets = process.argv[2];
const stdlib = `${assets}/vendor/pyodide/python_stdlib.zip`;
const { FS, runPython } = await loadPyodide();
FS.writeFile("/poolscope.zip", readFileSync(`${assets}/poolscope.zip`));
FS.writeFile("/stdlib.zip", readFileSync(stdlib));
runPython(readFileSync(new URL("precompile.py", import.meta.url), "utf8"));
for (const name of FS.readdir("/assets")) {
  if (name.endsWith(".zip")) writeFileSync(`${assets}/${name}`, FS.readFile(`/assets/${name}`));
}
writeFileSync(stdlib, FS.readFile("/stdlib.zip"));
