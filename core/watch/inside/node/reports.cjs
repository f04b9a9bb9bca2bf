// The plan that the workbench wrote, the file of reports that it reads, and questions to it.
"use strict";
// Taken at the start, since a program's tests may replace these with fakes.
const { existsSync, readFileSync, openSync, writeSync, closeSync } = require("node:fs");
const { threadId } = require("node:worker_threads");
const { stringify, parse } = JSON;
const { wait } = Atomics;

const ANSWER_SECONDS = 60;
const folder = process.env.WORKBENCH_WATCH;
const plan = parse(readFileSync(`${folder}/plan.json`, "utf8"));
const sleeper = new Int32Array(new SharedArrayBuffer(4));

function append(name, text) {
  let descriptor;
  try {
    descriptor = openSync(`${folder}/${name}`, "a", 0o600);
    writeSync(descriptor, text);
    return true;
  } catch {
    return false;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function report(kind, fields) {
  // A lone surrogate is no text that the workbench could decode.
  const line = stringify({ is: kind, ...fields }, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  append("reports", `${line}\n`);
}

// Where the probes of this script stand, and what to insert into it. The script waits meanwhile.
function ask(path, text) {
  const id = require("node:crypto").createHash("sha1").update(`${path}\0${text}`).digest("hex");
  const answer = `${folder}/answers/${id}`;
  if (!existsSync(answer)) {
    const name = `${id}.${process.pid}.${threadId}`;
    append(`questions/${name}`, text);
    report("question", { name, path });
    for (let waited = 0; !existsSync(answer); waited += 1) {
      // The plan is removed when the watch ends, which a daemon outlives.
      if (waited > ANSWER_SECONDS * 1000 || !existsSync(`${folder}/plan.json`)) throw new Error("the workbench did not answer");
      wait(sleeper, 0, 0, 1);
    }
  }
  return parse(readFileSync(answer, "utf8"));
}

function isOwn(path) {
  if (plan.never.some((start) => path.startsWith(start))) return false;
  const root = plan.roots.find((each) => path.startsWith(`${each}/`));
  return root !== undefined && !path.slice(root.length).split("/").some((part) => plan.borrowed.includes(part));
}

module.exports = { append, ask, folder, isOwn, plan, readFileSync, report, threadId };
