// Profiling from inside, by V8's samplers. Each process writes its totals by function.
"use strict";
const { Session } = require("node:inspector");
const { append, isOwn, plan, threadId } = require("./reports.cjs");
const { pathOf } = require("./scripts.cjs");
const tests = require("./tests.cjs");

const session = new Session();
// The path of each of the project's scripts by its id, since V8 forgets a script whose functions are freed.
const own = new Map();
let saves = 0;

function post(method, parameters) {
  let result;
  session.post(method, parameters, (_, answer) => (result = answer));
  return result;
}

const copyName = (scriptId) => `script-${process.pid}-${threadId}-${scriptId}`;

// The workbench needs the text that ran, for its source map.
function parsed({ params: { url, scriptId } }) {
  const path = pathOf(url);
  if (!path || !isOwn(path)) return;
  own.set(scriptId, path);
  append(`profiles/${copyName(scriptId)}`, post("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "");
}

// A function's own amount includes that of the library code which it calls.
function totals(root, childrenOf, amountOf) {
  const rows = new Map();
  const pending = [[root, []]];
  while (pending.length > 0) {
    let [node, stack] = pending.pop();
    const { scriptId, lineNumber, columnNumber, functionName } = node.callFrame;
    // A freed function that has no name is counted with its caller.
    if (own.has(scriptId) && (lineNumber >= 0 || functionName || stack.length === 0)) {
      const key = `${scriptId}:${lineNumber}:${columnNumber}:${functionName}`;
      if (!rows.has(key)) rows.set(key, [own.get(scriptId), lineNumber + 1, functionName || "<anonymous>", 0, 0, 0, columnNumber, copyName(scriptId)]);
      stack = [...stack.filter((row) => row !== rows.get(key)), rows.get(key)];
    }
    const amount = amountOf(node);
    if (stack.length > 0) stack.at(-1)[3] += amount;
    for (const row of stack) row[4] += amount;
    for (const child of childrenOf(node)) pending.push([child, stack]);
  }
  return [...rows.values()].filter((row) => row[4] > 0);
}

function takeTimes() {
  const { nodes, samples, timeDeltas } = post("Profiler.stop").profile;
  const byId = new Map(nodes.map((node) => [node.id, node])), seconds = new Map();
  samples.forEach((id, index) => seconds.set(id, (seconds.get(id) ?? 0) + Math.max(timeDeltas[index], 0) / 1e6));
  return totals(nodes[0], (node) => (node.children ?? []).map((id) => byId.get(id)), (node) => seconds.get(node.id) ?? 0);
}

const takeMemory = () => totals(post("HeapProfiler.stopSampling").profile.head, (node) => node.children, (node) => node.selfSize);

function begin() {
  if (plan.profile === "cpu") post("Profiler.start");
  else post("HeapProfiler.startSampling", { includeObjectsCollectedByMajorGC: true, includeObjectsCollectedByMinorGC: true });
}

function save() {
  const rows = plan.profile === "cpu" ? takeTimes() : takeMemory();
  append(`profiles/${process.pid}-${threadId}-${(saves += 1)}`, JSON.stringify(rows));
}

function start() {
  session.connect();
  session.on("Debugger.scriptParsed", parsed);
  post("Debugger.enable");
  post("Profiler.enable");
  begin();
  process.on("exit", save);
  // A test runner ends its workers with no exit, and a server may never end.
  const saveSoFar = () => (save(), begin());
  tests.listeners.push(saveSoFar);
  setInterval(saveSoFar, 2000).unref();
  setInterval(tests.look, 5).unref();
}

module.exports = { start };
