// What rewritten code calls. Each running call has one `Call`.
"use strict";
const events = require("./events.cjs");
const { plan, threadId } = require("./reports.cjs");
const { whenIdle, write } = require("./steps.cjs");
const tests = require("./tests.cjs");
const { GETTER, cut, describeError, follow, line, plain, summary } = require("./values.cjs");

const OVERFLOW = "RangeError: Maximum call stack size exceeded";
const DEEP_TRACES = 100;
let openTraces = 0, count = 0, current = null, lastError = 0;
const errors = new WeakMap();
const modules = new Map();
// A module that threw never said that it had ended.
let abandoned = null;
whenIdle.push(() => ([abandoned, current] = [current, null]));
if (plan.record) process.on("uncaughtExceptionMonitor", leaveModules);

// No `try` can stand around a module, so an uncaught error is written down for those that were running.
function leaveModules(error) {
  for (let call = current ?? abandoned; call?.number; call = call.outer) {
    call.exception("x", call.site, error);
    call.leave();
  }
}

function summaries(values) {
  let text = "";
  for (let index = 0; index < values.length; index += 1) text += (index ? "\t" : "") + summary(values[index]);
  return text;
}

function identity(error) {
  if (Object(error) !== error) return 0;
  if (!errors.has(error)) errors.set(error, (lastError += 1));
  return errors.get(error);
}

// Node would show this line as the place of an uncaught error, but for the comment.
const rethrow = (error) => { throw error; }; // node-do-not-add-exception-line

class Call {
  // 0 when the call is only traced.
  number = 0;
  site = "";
  line = 0;
  // What was running when this call began or last woke up.
  outer = null;
  waits = false;
  traced = null;
  // Set until an exception that leaves has been written down, for which a full stack may leave no room.
  failing = 0;
  // By the site of a `finally`, what to write if it ends the exception that has reached it.
  atExit = null;

  emit(kind, site, text) {
    if (this.number === 0) return;
    this.back();
    write(`${kind}${this.number}\t${site}\t${text}\n`);
  }

  step(site, ...values) {
    this.emit("s", site, summaries(values));
  }

  value(site, value) {
    this.emit("s", site, summary(value));
    return value;
  }

  // After `x++` and `x--`, which give the value from before.
  wasRaised(site, before) {
    let now = before;
    this.value(site, ++now);
    return before;
  }

  wasLowered(site, before) {
    let now = before;
    this.value(site, --now);
    return before;
  }

  changed(site, root, names) {
    const found = follow(root, names);
    this.emit("s", site, found === GETTER ? "" : summary(found));
  }

  test(whenTrue, whenFalse, value) {
    this.emit("s", value ? whenTrue : whenFalse, "");
    return value;
  }

  result(site, value) {
    if (this.number) this.emit("r", site, summary(value));
    if (this.traced) this.traced.end = ["return", { return: plain(value) }];
    return value;
  }

  // A `finally` that throws ends the return that was under way.
  cancelResult() {
    if (this.traced) this.traced.end = ["return", { return: "undefined" }];
  }

  describe(error, known = true) {
    return `${this.line}\t${identity(error)}\t${known ? line(describeError(error), 300) : "an exception"}`;
  }

  exception(kind, site, error, known) {
    this.emit(kind, site, this.describe(error, known));
  }

  meetingExit(site, error) {
    try {
      (this.atExit ??= new Map()).set(site, this.describe(error));
    } catch {
      // The stack is full.
    }
    rethrow(error);
  }

  // The exception goes on, from the line that it came from.
  passedExit(site) {
    if (this.atExit?.has(site)) this.line = Number.parseInt(this.atExit.get(site), 10);
    this.atExit?.delete(site);
  }

  pastExit(site) {
    if (this.atExit?.has(site)) this.emit("h", site, this.atExit.get(site));
    this.atExit?.delete(site);
  }

  caught(site, ...error) {
    this.exception("h", site, error[0], error.length > 0);
  }

  raise(error) {
    try {
      if (this.number) this.exception("x", this.site, error);
      if (this.traced) this.traced.end = ["raise", { exception: cut(describeError(error)) }];
      this.failing = 0;
    } catch {
      // The stack is full.
    }
    rethrow(error);
  }

  away(value) {
    if (this.number && !this.waits) [current, this.waits] = [this.outer, true];
    return value;
  }

  back(value) {
    if (this.number === 0) return value;
    if (this.waits) [this.outer, this.waits] = [current === this ? null : current, false];
    current = this;
    return value;
  }

  trace([traces, path, start, names], values) {
    if (events.state.busy) return this;
    const kept = traces.filter(([point]) => events.hasRoom(point));
    if (kept.length === 0) return this;
    const vals = Object.fromEntries(names.map((name, index) => [name, plain(values[index])]));
    for (const [point, label] of kept) events.send(point, `${label}:call`, vals, "debug", path, start);
    if ((openTraces += 1) % DEEP_TRACES === 0) hooks.runsDeep?.();
    this.line = start;
    this.traced = { traces: kept, path, end: ["return", { return: "undefined" }] };
    return this;
  }

  leave() {
    if (this.traced) openTraces -= 1;
    try {
      if (this.number) {
        this.back();
        current = this.outer;
        write(`${this.failing ? `x${this.number}\t${this.site}\t${this.line}\t0\t${OVERFLOW}\n` : ""}e${this.number}\t\n`);
        this.number = 0;
      }
      if (this.traced && this.failing) this.traced.end = ["raise", { exception: OVERFLOW }];
      if (this.traced) {
        const { traces, path, end: [how, vals] } = this.traced;
        for (const [point, label] of traces) events.send(point, `${label}:${how}`, vals, how === "raise" ? "warn" : "debug", path, this.line);
      }
    } catch {
      // The stack is full.
    }
  }
}

function enter(site, values) {
  const call = new Call();
  if (events.state.busy) return call;
  if (current === null) tests.look();
  const thread = current === null && threadId && !tests.isRunner() ? `thread ${threadId}` : "";
  const text = `\t${site}\t${current?.number ?? 0}\t${current?.line ?? 0}\t${thread}\t${summaries(values)}\n`;
  write(`c${count + 1}${text}`);
  call.number = count += 1;
  call.site = site;
  call.outer = current;
  current = call;
  return call;
}

const hooks = {
  hit: events.hit,
  enter,
  unrecorded: () => new Call(),
  begin: (site) => void modules.set(site, enter(site, [])),
  top: (site) => modules.get(site) ?? new Call(),
};

module.exports = { hooks };
