// Writing a recording's lines. See docs/recording.md.
"use strict";
const { append, plan, report, threadId } = require("./reports.cjs");
const { nextTick } = process;

const BUFFER_CHARACTERS = 1 << 16, PART_CHARACTERS = 1 << 20;
const stream = `${(BigInt(Date.now()) * 1000000n).toString(16)}-${process.pid}-${threadId}`;
let pending = "", part = 0, written = 0, broken = false, exiting = false;
// Run once the stack is empty, if anything was written since the last time.
const whenIdle = [];
let waiting = false;

function flush() {
  if (!pending) return;
  const text = pending;
  pending = "";
  if (broken) return;
  if (!append(`steps/${stream}.${part}`, text)) {
    broken = true;
    report("gap", { cause: `process ${process.pid} could not write its steps` });
  }
  written += text.length;
  if (written >= PART_CHARACTERS) [part, written] = [part + 1, 0];
}

function idle() {
  for (const each of whenIdle) each();
  flush();
  waiting = false;
}

function write(text) {
  pending += text;
  if (pending.length >= BUFFER_CHARACTERS || exiting) flush();
  if (!waiting) {
    waiting = true;
    nextTick(idle);
  }
}

if (plan.record) {
  process.on("exit", () => {
    exiting = true;
    flush();
  });
}

module.exports = { flush, whenIdle, write };
