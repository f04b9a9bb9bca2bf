// Runs JavaScript cells. V8's REPL mode gives top-level await, redeclaration and the last value.
"use strict";
const fs = require("node:fs");
const inspector = require("node:inspector");
const path = require("node:path");
const util = require("node:util");
const vm = require("node:vm");
const { Worker } = require("node:worker_threads");
const modules = require("./modules.cjs");

const TABLE_ROWS = 100;
const VALUE_CHARACTERS = 1_000_000;
const [orders, replies] = process.argv.splice(2).map(Number);
const calls = new Map();
const session = new inspector.Session();
// Counts the interrupts that this thread has heard, for the listener to see.
const heard = new Int32Array(new SharedArrayBuffer(4));
let running = null;
let callCount = 0;
let lastValue;

function send(reply) {
  // The first line end closes a reply that an interrupt cut short.
  const data = Buffer.from(`\n${JSON.stringify(reply)}\n`);
  for (let at = 0; at < data.length; ) at += fs.writeSync(replies, data, at);
}

function tableOf(value) {
  const head = Array.isArray(value) ? value.slice(0, TABLE_ROWS) : [];
  if (!head.length || !head.every((row) => row?.constructor === Object)) return null;
  const columns = [...new Set(head.flatMap(Object.keys))].slice(0, 30);
  const text = (cell) => (typeof cell === "string" ? cell : util.inspect(cell, { breakLength: Infinity }));
  const rows = head.map((row) => columns.map((key) => (key in row ? text(row[key]).slice(0, 200) : "")));
  return columns.length ? { columns, rows, length: value.length } : null;
}

function display(...values) {
  for (const value of values) {
    const start = value instanceof Uint8Array ? Buffer.from(value.subarray(0, 4)).toString("latin1") : "";
    if (/^(\x89PNG|\xff\xd8\xff|GIF8)/.test(start)) {
      send({ kind: "image", data: Buffer.from(value).toString("base64") });
    } else {
      const text = util.inspect(value, { depth: 4, maxStringLength: VALUE_CHARACTERS });
      send({ kind: "value", text: text.slice(0, VALUE_CHARACTERS), table: tableOf(value) });
    }
  }
}

function described(error) {
  const ours = (line) => /^\s+at /.test(line) && (line.includes(__dirname) || line.includes("node:"));
  // The brace that opens an error's properties stands after its last frame.
  const kept = (line) => (!ours(line) ? `\n${line}` : line.endsWith(" {") ? " {" : "");
  const text = util.inspect(error).split("\n").map(kept).join("").slice(1);
  return text.replaceAll(/\?edit=\d+/g, "").slice(0, VALUE_CHARACTERS);
}

function checkModules() {
  const paths = modules.forgetIfEdited();
  if (paths.length) send({ kind: "edited", paths });
}

class ToolError extends Error {
  name = "ToolError";
}

async function callTool(name, given = {}) {
  const id = ++callCount;
  checkModules();
  send({ kind: "call", id, name, arguments: given });
  const answer = await new Promise((resolve) => calls.set(id, resolve));
  checkModules();
  if (answer.failed) throw new ToolError(answer.text);
  return answer.text;
}

// The inspector hands back a reference, so the value itself is passed to a function of ours.
function valueOf({ objectId, unserializableValue, value }) {
  session.post("Runtime.evaluate", { expression: "__cell", objectGroup: "cell" }, (_, found) =>
    session.post("Runtime.callFunctionOn", {
      objectId: found.result.objectId,
      functionDeclaration: "function (value) { this.value = value; }",
      arguments: [objectId ? { objectId } : { unserializableValue, value }],
    }),
  );
  return globalThis.__cell.value;
}

function finish(cell, error) {
  if (running !== cell) return;
  running = null;
  lastValue = undefined;
  session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  checkModules();
  send({ kind: "done", error });
}

// At the start of a statement, `{a: 1}` would be a block.
function asExpressionIfObject(code) {
  if (!/^\s*\{/.test(code) || !code.trimEnd().endsWith("}")) return code;
  try {
    new vm.Script(`async () => (${code}\n)`);
    return `(${code}\n)`;
  } catch {
    return code;
  }
}

function run(cell) {
  running = cell;
  // Until the cell's own declaration has run, the name means what it did.
  for (const name of cell.hidden) if (!(`${name}$` in globalThis)) globalThis[`${name}$`] = globalThis[name];
  checkModules();
  const expression = `${asExpressionIfObject(cell.code)}\n//# sourceURL=${cell.name.replace(" ", "-")}`;
  const request = { expression, replMode: true, awaitPromise: true, objectGroup: "cell" };
  session.post("Runtime.evaluate", request, (failure, answer) =>
    // A turn later, so that the callbacks which the cell queued have printed.
    setImmediate(async () => {
      if (running !== cell) return;
      if (failure) return finish(cell, failure.message);
      try {
        const thrown = answer.exceptionDetails;
        let value = valueOf(thrown?.exception ?? answer.result);
        if (thrown) {
          const text = described(value);
          return finish(cell, /\n\s+at /.test(text) ? text : `${text}\n    at line ${thrown.lineNumber + 1}`);
        }
        if (value === undefined) value = lastValue;
        // A cell that ends in `main()` is not done until that is.
        if (util.types.isPromise(value)) value = await unlessInterrupted(value);
        if (value !== undefined) display(value);
        finish(cell, "");
      } catch (error) {
        finish(cell, described(error));
      }
    }),
  );
}

function obey(order) {
  if (order.kind === "run") {
    run(order);
  } else if (order.kind === "interrupt") {
    Atomics.add(heard, 0, 1);
    if (running) finish(running, "Interrupted");
  } else {
    calls.get(order.id)?.(order);
    calls.delete(order.id);
  }
}

// Each top-level await goes through this, so that an interrupted cell never resumes.
function unlessInterrupted(awaited) {
  const cell = running;
  return new Promise((resolve, reject) => {
    const guarded = (settle) => (outcome) => running === cell && settle(outcome);
    Promise.resolve(awaited).then(guarded(resolve), guarded(reject));
  });
}

const printTable = console.table;
console.table = (rows, ...rest) => (!rest.length && tableOf(rows) ? display(rows) : printTable(rows, ...rest));
Object.assign(globalThis, {
  display,
  ToolError,
  require: require("node:module").createRequire(path.resolve("cell.js")),
  tool: new Proxy({}, { get: (_, name) => (name === "then" ? undefined : (given) => callTool(name, given)) }),
  __cell: { load: modules.importForCell, wait: unlessInterrupted, keep: (value) => void (lastValue = value) },
});
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);
process.on("uncaughtException", (error) => console.error(`Uncaught ${described(error)}`));
process.on("unhandledRejection", (error) => console.error(`Unhandled rejection: ${described(error)}`));
// SIGINT is meant for a program that a cell waits on.
process.on("SIGINT", () => {});
session.connect();
new Worker(path.join(__dirname, "listener.cjs"), { workerData: { orders, heard } })
  .on("message", obey)
  .on("online", () => send({ kind: "ready", builtins: Object.getOwnPropertyNames(globalThis) }));
