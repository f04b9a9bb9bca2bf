// Under `debug`: joining the debugger, and holding each script until that has set its breakpoints in it.
"use strict";
const { hold } = require("./holding.cjs");
const { append } = require("./reports.cjs");

const PACKAGE_MANAGER = /\/(npm|npx|yarn|pnpm|corepack)(-cli)?(\.[cm]?js)?$/;
const { queueMicrotask } = globalThis;
let post, held = false, requiring = 0;

function join() {
  if (PACKAGE_MANAGER.test(process.argv[1] ?? "")) return;
  const inspector = require("node:inspector");
  if (!inspector.url()) inspector.open(0, "127.0.0.1");
  const command = ["node", ...process.argv.slice(1)].join(" ");
  append("reports", `${JSON.stringify({ is: "debuggable", pid: process.pid, url: inspector.url(), command })}\n`);
  inspector.waitForDebugger();
}

function start(poster) {
  const failures = require("./failures.cjs");
  post = poster;
  // The debugger calls these. V8 skips a script only if every session asks it to.
  globalThis[Symbol.for("workbench.debugging")] = {
    wasHeld: () => [held || failures.pausedForProbe(), (held = false)][0],
    rethrown: failures.rethrown,
    looks: failures.debuggerLooks,
    skip: (patterns) => void post("Debugger.setBlackboxPatterns", { patterns }),
  };
  const { prototype } = require("node:module");
  prototype._compile = new Proxy(prototype._compile, {
    apply(...call) {
      requiring += 1;
      try {
        return Reflect.apply(...call);
      } finally {
        requiring -= 1;
      }
    },
  });
}

// No breakpoint by URL can know a script's source map, and V8's own hold misses CommonJS modules.
function parsed(script, isOwn) {
  const mapMatters = globalThis[Symbol.for("workbench.libraries")] || !script.url.includes("/node_modules/");
  if (!isOwn && !(script.sourceMapURL && mapMatters)) return;
  // V8 crashes if a pause falls between two microtasks, as it may after an `import`.
  const loader = script.stackTrace?.callFrames[0]?.url ?? "node:";
  const runsAtOnce = requiring > 0 || (!script.isModule && /^(?!node:)|^node:(internal\/)?vm$|translators$/.test(loader));
  if (!runsAtOnce) return queueMicrotask(hold);
  held = true;
  post("Debugger.pause");
}

module.exports = { join, parsed, start };
