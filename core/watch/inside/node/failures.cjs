// The locals of an exception's project frames. Only a pause can see them, so they are taken as it is thrown.
"use strict";
const { hooks } = require("./calls.cjs");
const { plan, report } = require("./reports.cjs");
const tests = require("./tests.cjs");
const { describeError, plain } = require("./values.cjs");

const MOST_FRAMES = 4, MOST_LOCALS = 20, KEPT_THROWS = 50;
// Some programs throw all the time. Looking may take this long, and this share of the time beyond it.
const FREE_MILLISECONDS = 100, SHARE = 0.03;
const MOST_PROBE_PAUSES = plan.debugger ? 500 : 6;
const LOCAL_SCOPES = ["local", "block", "catch"];
const MODULE_WRAPPER = /^(exports|require|module|__filename|__dirname|__vi.*)$/;
const now = performance.now.bind(performance);
const { queueMicrotask, setTimeout } = globalThis;

const paths = new Map();
const thrown = new WeakSet();
// Under the debugger: the exceptions of the running test.
let throws = [];
const waitingProbes = [];
let post, held, rethrown, looking = false, hasLookedAway = false, spent = 0, probePauses = 0, pausedForProbe = false;

hooks.hold = (value) => void (held = value);

// V8 does not pause for an exception in a statement whose breakpoint said no, and some versions ask the
// breakpoint a second time to find that out. So while we look, a probe says yes, and runs in the pause.
const { hit } = hooks;
hooks.hit = (...probe) => {
  if (looking && probePauses < MOST_PROBE_PAUSES) return waitingProbes.push(probe) > 0;
  if (looking && !plan.debugger) {
    // Pauses are too slow for a line that keeps running. We look away until this turn of the event loop ends.
    look(false);
    queueMicrotask(() => hasTime() && look(true));
  }
  return hit(...probe);
};

// The object itself, for the inspector's description of it.
function real({ objectId }) {
  held = undefined;
  if (objectId) post("Runtime.callFunctionOn", { objectId, functionDeclaration: "function () { __workbench.hold(this) }", silent: true });
  return held;
}

function variablesOf(scopes) {
  return Object.assign(Object.create(null), ...scopes.map((scope) => real(scope.object)).reverse());
}

function frameOf({ functionName, location, scopeChain, this: self }) {
  const atTop = !scopeChain.some((scope) => scope.type === "local");
  const isLocal = (scope) => LOCAL_SCOPES.includes(scope.type) || (atTop && scope.type === "module");
  const frame = { place: { functionName, location }, locals: variablesOf(scopeChain.filter(isLocal)) };
  if (!plan.debugger) return frame;
  return { ...frame, self: real(self), outer: variablesOf(scopeChain.filter((scope) => !isLocal(scope) && scope.type !== "global")) };
}

function reported({ place: { functionName, location }, locals }) {
  const named = Object.entries(locals).filter(([name, value]) => typeof value !== "function" && value !== undefined && !MODULE_WRAPPER.test(name));
  const values = Object.fromEntries(named.slice(0, MOST_LOCALS).map(([name, value]) => [name, plain(value, 30, 500)]));
  if (named.length > MOST_LOCALS) values["…"] = `${named.length - MOST_LOCALS} more`;
  return { name: functionName || "(anonymous)", path: paths.get(location.scriptId), line: 0, values };
}

const messageOf = (error) => describeError(error).replace(/\x1b\[[\d;]*m/g, "");

function paused({ reason, data, callFrames }) {
  const probes = waitingProbes.splice(0), isThrow = reason === "exception" || reason === "promiseRejection";
  pausedForProbe = probes.length > 0 && !isThrow;
  probePauses += Number(pausedForProbe);
  if (!isThrow) return probes.forEach((probe) => hit(...probe));
  const own = callFrames.filter((frame) => paths.has(frame.location.scriptId));
  const error = own.length > 0 ? real(data) : undefined;
  rethrown = throws.find((each) => each.error === error);
  if (error === undefined || thrown.has(error)) return;
  thrown.add(error);
  const frames = own.slice(0, plan.debugger ? 20 : MOST_FRAMES).map(frameOf), message = messageOf(error);
  report("failure", { message, test: tests.currentName(), frames: frames.slice(0, MOST_FRAMES).map(reported) });
  if (plan.debugger) throws = [...throws.slice(1 - KEPT_THROWS), { error, message, frames }];
}

// Under the debugger, that decides which exceptions pause. See runs.py for `node_locals`.
function look(wanted) {
  if (plan.debugger || !plan.node_locals || looking === wanted) return;
  if (!wanted && !hasLookedAway) report("looked_away", {});
  hasLookedAway ||= !wanted;
  looking = wanted;
  post("Debugger.setPauseOnExceptions", { state: wanted ? "all" : "none" });
}

const hasTime = () => spent < FREE_MILLISECONDS + SHARE * now();

function lookAway() {
  if (!looking || plan.debugger) return;
  look(false);
  lookAgainLater();
}

// Traced code makes the kind of stack overflow that Node does not survive while exceptions pause.
hooks.runsDeep = lookAway;

function lookAgainLater() {
  setTimeout(() => (hasTime() ? look(true) : lookAgainLater()), 1000).unref();
}

// The debugger knows this function by its name, and reads `failure`.
function workbenchTestFailed(failure) {
  debugger;
  return failure;
}

function testEnded(outcome, error) {
  // vitest hands on a copy of the error.
  const said = (message) => message.slice(message.indexOf(": ") + 1).split("\n")[0];
  const cause = outcome === "failed" && (throws.find((each) => each.error === error) ?? throws.findLast((each) => said(each.message) === said(messageOf(error))));
  throws = [];
  if (cause) workbenchTestFailed(cause);
}

function ownScript(script, path) {
  paths.set(script.scriptId, path);
  if (hasTime()) look(true);
}

function start(session, poster) {
  post = poster;
  if (plan.debugger) tests.listeners.push(testEnded);
  session.on("Debugger.paused", ({ params }) => {
    const since = now();
    try {
      paused(params);
    } catch {
      // The crash then comes without its locals.
    }
    // V8 spends about this much on each frame before we hear of the pause.
    spent += now() - since + 0.1 * params.callFrames.length;
    if (!hasTime()) lookAway();
  });
}

module.exports = { debuggerLooks: (wanted) => void (looking = wanted), ownScript, pausedForProbe: () => pausedForProbe, rethrown: () => rethrown, start };
