// The inspector sees every script, however it is loaded. It sets the probes, as breakpoints that never pause,
// and notices a script that should have been rewritten and was not.
"use strict";
const { ask, isOwn, plan, report } = require("./reports.cjs");
const failures = require("./failures.cjs");
const scripts = require("./scripts.cjs");
const tests = require("./tests.cjs");

const LINE_END = /\r\n|[\n\r\u2028\u2029]/;
const DEFINED = /(?<=\bfunction\*? )[\w$]+|\b[\w$]{1,80}(?= ?[=:] ?(?:async |function\b|\([^()\n]*\) ?=>)|\([^()\n]*\) ?\{)/g;
let session;

// A session on its own thread answers at once.
function post(method, parameters) {
  let failure, result;
  session.post(method, parameters, (error, answer) => ([failure, result] = [error, answer]));
  if (failure) throw failure;
  return result;
}

function locate(script, text, offset) {
  const lines = text.slice(0, offset).split(LINE_END);
  const columnNumber = lines.at(-1).length + (lines.length === 1 ? script.startColumn : 0);
  return { scriptId: script.scriptId, lineNumber: script.startLine + lines.length - 1, columnNumber };
}

// An offset of the text as it was, in the text with our insertions.
function shifted(offset, insertions) {
  for (const [start, length] of insertions) if (start <= offset) offset += length;
  return offset;
}

function setProbes(script, path, text, placements) {
  const insertions = text.includes(scripts.OPEN) ? scripts.insertionsIn(text) : [];
  const byPlace = new Map();
  for (const each of placements) byPlace.set(each.start, [...(byPlace.get(each.start) ?? []), each]);
  for (const [start, group] of byPlace) {
    const calls = group.map(({ point, line, expr, condition }) => `__workbench.hit(${point},${line},()=>(${expr}\n)${condition && `,()=>(${condition}\n)`})`);
    try {
      // V8 takes a condition that does not compile for a false one.
      new Function(calls.join().replace(/\.#|import\.meta|super\b/g, (word) => (word === ".#" ? "." : "x")));
      const location = locate(script, text, shifted(start, insertions));
      const { actualLocation: actual, breakpointId } = post("Debugger.setBreakpoint", { location, condition: calls.join() });
      const end = locate(script, text, shifted(group[0].end, insertions));
      if (actual.lineNumber > end.lineNumber || (actual.lineNumber === end.lineNumber && actual.columnNumber > end.columnNumber)) {
        post("Debugger.removeBreakpoint", { breakpointId });
        throw new Error("it has no place to stop on that line, as in a function that nothing refers to");
      }
      for (const { point, line } of group) report("placed", { point, line });
    } catch (error) {
      report("unwatched", { path, points: group.map((each) => each.point), cause: `V8 did not take the probe: ${error.message}` });
    }
  }
}

function parsed(script) {
  if (script.url.startsWith("node:") || scripts.state.checking) return;
  const path = scripts.pathOf(script.url);
  let text, answer;
  const source = () => (text ??= post("Debugger.getScriptSource", { scriptId: script.scriptId }).scriptSource);
  if (plan.debugger) require("./debugging.cjs").parsed(script, path !== "" && isOwn(path));
  if (path && isOwn(path)) {
    failures.ownScript(script, path);
    tests.look();
    if (source().includes("node:test")) tests.followNodeTest();
    // Only for suggesting a near name, so a rough list will do.
    if (scripts.traces.length > 0) report("defined", { names: [...new Set(text.slice(0, 1 << 20).match(DEFINED))] });
  }
  const probed = scripts.mayBeProbed(path, script.sourceMapURL);
  const rewritable = scripts.mayBeRewritten(path, source);
  if (!probed && !rewritable) return;
  const isRewritten = source().includes(scripts.OPEN);
  if (isRewritten) scripts.remember(path, text);
  if (isRewritten && !probed) return;
  try {
    answer = ask(path || `${process.cwd()}/<eval>`, isRewritten ? scripts.original(text) : text);
  } catch (error) {
    const points = plan.points.map((_, index) => index);
    return report("unwatched", { path, points, cause: error.message, recorded: plan.record });
  }
  setProbes(script, path, text, answer.probes);
  if (!isRewritten && answer.insertions.length > 0) scripts.refuse(path, answer, "it is loaded in a way that the watcher cannot rewrite");
}

function start() {
  session = new (require("node:inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => {
    try {
      parsed(params);
    } catch (error) {
      report("escaped", { language: "node", pid: 0, cause: `the watcher failed on ${params.url}: ${error.message}` });
    }
  });
  failures.start(session, post);
  if (plan.debugger) require("./debugging.cjs").start(post);
  post("Debugger.enable", { maxScriptsCacheSize: 0 });
}

module.exports = { start };
