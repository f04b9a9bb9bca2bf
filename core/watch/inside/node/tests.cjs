// Which test is running, and how it ended: from vitest, jest, mocha and node:test.
"use strict";
const { plan } = require("./reports.cjs");
const steps = require("./steps.cjs");
const { describeError, line } = require("./values.cjs");

// The tests that have begun and not ended, each with its name and the test that it is part of.
const running = new Map();
const contexts = [];
const followed = new WeakSet();
const listeners = [];
let shown = process.env.WORKBENCH_TEST ?? "";

function mark(text) {
  if (plan.record) steps.write(text);
}

// With tests running side by side, nothing tells whose code this is.
function update() {
  const parents = new Set([...running.values()].map((each) => each.parent));
  const innermost = [...running].filter(([test]) => !parents.has(test));
  const name = innermost.length === 1 ? innermost[0][1].name : "";
  if (name !== shown) mark(`T\t${line(name, 300)}\n`);
  shown = name;
}

function begin(test, name, parent) {
  running.set(test, { name, parent });
  update();
}

function end(test, outcome, error) {
  if (!running.has(test)) return;
  const { name } = running.get(test);
  if (name !== shown) mark(`T\t${line(name, 300)}\n`);
  const message = error === undefined ? "" : describeError(error).replace(/\x1b\[[\d;]*m/g, "");
  mark(`E\t${outcome}\t${line(message, 600)}\n`);
  running.delete(test);
  shown = "";
  update();
  steps.flush();
  for (const listener of listeners) listener(outcome, error);
}

// Calls `changed` now and whenever the property is set.
function observe(holder, key, changed) {
  if (Object(holder) !== holder || followed.has(holder)) return;
  followed.add(holder);
  let value = holder[key];
  const safely = (now, before) => {
    try {
      changed(now, before);
    } catch {
      // A runner of a shape that we do not know loses only its tests' names.
    }
  };
  Object.defineProperty(holder, key, {
    configurable: true,
    enumerable: true,
    get: () => value,
    set(now) {
      const before = value;
      value = now;
      if (now !== before) safely(now, before);
    },
  });
  safely(value, undefined);
}

function titles(first, next, title) {
  const names = [];
  for (let each = first; each; each = next(each)) names.unshift(title(each));
  return names.filter(Boolean).join(" > ");
}

function followVitest(worker) {
  observe(worker, "current", (task) => {
    for (const test of [...running.keys()]) {
      const state = test.result?.state;
      if (state && state !== "run") end(test, { pass: "passed", fail: "failed" }[state] ?? "skipped", test.result.errors?.[0]);
    }
    if (task?.type === "test" && !["pass", "fail", "skip"].includes(task.result?.state) && task.mode !== "skip") {
      const inner = titles(task, (each) => each.suite, (each) => (each.filepath ? "" : each.name));
      begin(task, `${task.file.name} > ${inner}`);
    }
  });
}

function followJest(scope) {
  const symbols = Object.getOwnPropertySymbols(scope);
  const state = scope[symbols.find((each) => each.description === "JEST_STATE_SYMBOL")];
  observe(state, "currentlyRunningTest", (test, before) => {
    if (before) {
      const error = [before.errors[0]].flat()[0];
      end(before, before.errors.length ? "failed" : before.status === "done" ? "passed" : "skipped", error);
    }
    if (!test) return;
    begin(test, inJestFile(scope, titles(test, (each) => each.parent, (each) => (each.parent ? each.name : ""))));
  });
}

function inJestFile(scope, name) {
  const path = scope[Symbol.for("$$jest-matchers-object")]?.state?.testPath ?? "";
  const root = plan.roots.find((each) => path.startsWith(`${each}/`));
  return [root ? path.slice(root.length + 1) : path, name].filter(Boolean).join(" > ");
}

// jest ran its tests with this until version 27.
function followJasmine(scope) {
  const jasmine = Object.getOwnPropertyDescriptor(scope, "jasmine")?.value;
  if (!jasmine?.getEnv || followed.has(jasmine)) return;
  followed.add(jasmine);
  jasmine.getEnv().addReporter({
    specStarted: (spec) => begin(spec, inJestFile(scope, spec.fullName)),
    specDone: (spec) => end(spec, ["passed", "failed"].includes(spec.status) ? spec.status : "skipped", spec.failedExpectations[0]?.error),
  });
}

function followMocha(runner) {
  followed.add(runner);
  runner.on("test", (test) => begin(test, test.titlePath().join(" > ")));
  runner.on("pass", (test) => end(test, "passed"));
  runner.on("pending", (test) => end(test, "skipped"));
  runner.on("retry", (test) => end(test, "skipped"));
  runner.on("fail", (test, error) => end(running.has(test) ? test : test.ctx?.currentTest, "failed", error));
}

function awaitMocha() {
  const { prototype } = require("node:events");
  const { on } = prototype;
  prototype.on = function (name, listener) {
    if (name === "pass" && typeof this.runSuite === "function" && !followed.has(this)) followMocha(this);
    return on.call(this, name, listener);
  };
}

let followsNodeTest = false;

// A test of node:test is an async resource, and no public interface tells of it within its own process.
function followNodeTest() {
  if (followsNodeTest) return;
  followsNodeTest = true;
  const init = (_id, type, _trigger, test) => {
    if (type !== "Test" || test.constructor.name !== "Test") return;
    const { run, postRun } = test;
    const hidden = (value) => ({ value, configurable: true, writable: true });
    Object.defineProperties(test, {
      run: hidden(function (...given) {
        if (this.parent) begin(this, titles(this, (each) => each.parent, (each) => (each.parent ? each.name : "")), this.parent);
        return run.apply(this, given);
      }),
      postRun: hidden(function (...given) {
        const failed = this.error !== null && this.error !== undefined && !this.isTodo;
        end(this, this.skipped ? "skipped" : failed ? "failed" : "passed", failed ? (this.error.cause ?? this.error) : undefined);
        return postRun.apply(this, given);
      }),
    });
  };
  require("node:async_hooks").createHook({ init }).enable();
}

// vitest and jest keep their state in globals, which appear only once they have started.
function look() {
  try {
    followVitest(globalThis.__vitest_worker__);
    for (const context of contexts.map((each) => each.deref()).filter(Boolean)) {
      followVitest(Object.getOwnPropertyDescriptor(context, "__vitest_worker__")?.value);
      followJest(context);
      followJasmine(context);
    }
  } catch {
    // As in `observe`.
  }
}

function addContext(context) {
  contexts.push(new WeakRef(context));
  if (contexts.length > 4) contexts.shift();
}

function start() {
  if (shown) mark(`T\t${line(shown, 300)}\n`);
  if (process.argv.some((word) => word.includes("mocha")) || process.env.MOCHA_WORKER_ID) awaitMocha();
  if (process.env.NODE_TEST_CONTEXT || process.execArgv.includes("--test")) followNodeTest();
}

module.exports = {
  addContext,
  currentName: () => (look(), shown),
  followNodeTest,
  isRunner: () => globalThis.__vitest_worker__ !== undefined,
  listeners,
  look,
  start,
};
