// Takes orders on a thread of its own, so that it can stop a cell that never yields.
"use strict";
const inspector = require("node:inspector");
const net = require("node:net");
const readline = require("node:readline");
const { parentPort, workerData } = require("node:worker_threads");

const PATIENCE_MS = 200;
let interrupts = 0;

function stopIfDeaf(interrupt) {
  if (Atomics.load(workerData.heard, 0) >= interrupt) return;
  const session = new inspector.Session();
  session.connectToMainThread();
  session.post("Runtime.terminateExecution", () => session.disconnect());
}

readline
  .createInterface({ input: new net.Socket({ fd: workerData.orders, writable: false }) })
  .on("line", (line) => {
    const order = JSON.parse(line);
    if (order.kind === "interrupt") setTimeout(stopIfDeaf, PATIENCE_MS, ++interrupts);
    parentPort.postMessage(order);
  })
  // Workbench is gone, and nobody else would end what cells started.
  .on("close", () => process.kill(0, "SIGKILL"));
