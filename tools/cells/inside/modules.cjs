// Imports for cells. Once a module of the project is edited, all of them are read afresh.
// Node never forgets an ES module, so each edit gives them new addresses.
"use strict";
const fs = require("node:fs");
const nodeModule = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { MessageChannel, receiveMessageOnPort } = require("node:worker_threads");

const root = process.cwd() + path.sep;
const stamps = new Map();
const isOwn = (file) => file.startsWith(root) && !file.startsWith(__dirname) && !/node_modules|\.node$/.test(file);
// `edits` counts them, and `port` tells the kernel of each module. Older Nodes run hooks on another thread.
let shared = null;
let resolved = null;

function stamp(file) {
  const found = fs.statSync(file, { throwIfNoEntry: false });
  return `${found?.mtimeMs} ${found?.size} ${found?.ino}`;
}

exports.initialize = (data) => {
  shared = data;
};

exports.resolve = (specifier, context, next) => {
  const renamed = (found) => {
    if (!found.url.startsWith("file:") || !isOwn(fileURLToPath(found.url))) return found;
    if ([...context.conditions].includes("require")) return found;
    shared.port.postMessage(fileURLToPath(found.url));
    const url = new URL(found.url);
    if (shared.edits[0]) url.searchParams.set("edit", shared.edits[0]);
    return { ...found, url: url.href };
  };
  const fromCell = context.parentURL === pathToFileURL(__filename).href;
  const found = next(specifier, fromCell ? { ...context, parentURL: pathToFileURL(`${root}cell.js`).href } : context);
  return found.then ? found.then(renamed) : renamed(found);
};

function hook() {
  const { port1, port2 } = new MessageChannel();
  resolved = port1;
  shared = { edits: new Int32Array(new SharedArrayBuffer(4)), port: port2 };
  if (nodeModule.registerHooks) nodeModule.registerHooks({ resolve: exports.resolve });
  else nodeModule.register?.(pathToFileURL(__filename), { data: shared, transferList: [port2] });
}

// As a bundler would take it: the extension may be left out.
function addressOf(relative) {
  const isFile = (file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile();
  const endings = ["", ".js", ".mjs", ".cjs", ".ts", ".json", "/index.js"];
  const file = endings.map((ending) => path.join(root, relative + ending)).find(isFile);
  return (file ? pathToFileURL(file) : new URL(relative, pathToFileURL(root))).href;
}

// `names` are those that an import statement asked for.
exports.importForCell = async (specifier, options, names = []) => {
  if (!shared) hook();
  const address = /^\.\.?\//.test(specifier) ? addressOf(specifier) : specifier;
  let loaded = await import(address, options ?? (/\.json$/.test(address) ? { with: { type: "json" } } : undefined));
  // Node finds only those CommonJS exports that it can see without running the module.
  if (names.some((name) => !(name in loaded))) loaded = { ...Object(loaded.default), ...loaded };
  const absent = names.find((name) => !(name in loaded));
  if (absent) throw new SyntaxError(`${specifier} has no export named '${absent}'`);
  return loaded;
};

exports.forgetIfEdited = () => {
  const files = Object.keys(require.cache).filter(isOwn);
  for (let got; resolved && (got = receiveMessageOnPort(resolved)); ) files.push(got.message);
  for (const file of files) if (!stamps.has(file)) stamps.set(file, stamp(file));
  const edited = [...stamps.keys()].filter((file) => stamps.get(file) !== stamp(file));
  if (edited.length) {
    for (const file of stamps.keys()) delete require.cache[file];
    stamps.clear();
    if (shared) Atomics.add(shared.edits, 0, 1);
  }
  return edited.map((file) => file.slice(root.length));
};
