// Node loads this first, through NODE_OPTIONS. It starts the watcher in this process or worker.
"use strict";
var folder = process.env.WORKBENCH_WATCH;

function start() {
  var threads = require("worker_threads");
  // The thread of the module loaders runs none of the program.
  if (threads.isInternalThread || (!threads.isMainThread && threads.parentPort === null)) return;
  // Nor does the parent of `node --test`, which has no inspector.
  var flags = process.execArgv.join(" ") + " ";
  if (/--test /.test(flags) && !/test-isolation[= ]none/.test(flags) && !process.env.NODE_TEST_CONTEXT) return;
  var reports = require("./reports.cjs");
  if (reports.plan.debugger && threads.isMainThread) require("./debugging.cjs").join();
  if (parseInt(process.versions.node, 10) < 20) throw new Error("it needs Node 20 or later, and this is " + process.version);
  reports.report("started", { language: "node", pid: process.pid });
  require("./tests.cjs").start();
  require("./children.cjs").start();
  if (reports.plan.profile) require("./profiling.cjs").start();
  if (reports.plan.node) {
    require("./loading.cjs").start();
    require("./inspecting.cjs").start();
  }
  require("module").syncBuiltinESMExports();
}

if (folder && require("fs").existsSync(folder + "/plan.json") && !globalThis.__workbench) {
  try {
    start();
  } catch (error) {
    var cause = "the watcher did not start in " + process.execPath + ": " + String(error);
    var message = { is: "escaped", language: "node", pid: process.pid, cause: cause };
    require("fs").appendFileSync(folder + "/reports", JSON.stringify(message) + "\n");
  }
}
