// The events of probes and traces.
"use strict";
const { plan, report } = require("./reports.cjs");
const tests = require("./tests.cjs");
const { cut, describeError, plain } = require("./values.cjs");

const hits = new Map();
// While a probe's expression runs, what it calls gives no event and no step.
const state = { busy: false };

function hasRoom(point) {
  const count = (hits.get(point) ?? 0) + 1;
  hits.set(point, count);
  if (count === plan.most_events + 1) report("capped", { point });
  return count <= plan.most_events;
}

function send(point, label, vals, level, path, line) {
  report("event", { point, label, vals, level, path, line, test: tests.currentName() });
}

function explained(error) {
  const text = cut(describeError(error));
  if (!/^ReferenceError: \S+ is not defined$/.test(text)) return text;
  return `${text}. If it belongs to an outer function, probe it there: V8 drops those that no inner one uses`;
}

// The condition of a breakpoint that never pauses.
function hit(point, line, value, condition) {
  if (state.busy) return false;
  const { label, expr, path } = plan.points[point];
  let isCounted = false;
  state.busy = true;
  try {
    if (condition && !condition()) {
      if (!hits.has(point)) report("passed", { point });
      hits.set(point, hits.get(point) ?? 0);
    } else if (hasRoom(point)) {
      isCounted = true;
      send(point, label, { [expr]: plain(value()) }, "debug", path, line);
    }
  } catch (error) {
    if (isCounted || hasRoom(point)) send(point, label, { [expr]: null, error: explained(error) }, "warn", path, line);
  } finally {
    state.busy = false;
  }
  return false;
}

module.exports = { hasRoom, hit, send, state };
