// Keeping the watcher in the Node and Python programs that this one starts with another environment.
"use strict";
const children = require("node:child_process");
const workers = require("node:worker_threads");
const { folder, plan } = require("./reports.cjs");
const tests = require("./tests.cjs");

const INTERPRETER = /(^|\/)(node|npm|npx|python[\d.]*|pytest)( |$)|\/node_modules\/\.bin\//;

function restored(environment) {
  const result = { ...environment, WORKBENCH_WATCH: folder };
  for (const [name, ours, separator] of plan.variables) {
    if (!result[name]?.includes(ours)) result[name] = result[name] ? ours + separator + result[name] : ours;
  }
  const test = tests.currentName();
  return test ? { ...result, WORKBENCH_TEST: test } : result;
}

function start() {
  const { prototype } = children.ChildProcess;
  prototype.spawn = new Proxy(prototype.spawn, {
    apply(target, self, [options]) {
      if (options?.envPairs && INTERPRETER.test(options.file)) {
        const pairs = options.envPairs.map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]);
        options.envPairs = Object.entries(restored(Object.fromEntries(pairs))).map((pair) => pair.join("="));
      }
      return Reflect.apply(target, self, [options]);
    },
  });
  for (const name of ["spawnSync", "execFileSync", "execSync"]) {
    children[name] = new Proxy(children[name], {
      apply(target, self, given) {
        if (INTERPRETER.test(given[0])) {
          const at = name !== "execSync" && (Array.isArray(given[1]) || given.length > 2) ? 2 : 1;
          given[at] = { ...given[at], env: restored(given[at]?.env ?? process.env) };
        }
        return Reflect.apply(target, self, given);
      },
    });
  }
  workers.Worker = new Proxy(workers.Worker, {
    construct(target, [file, options], kind) {
      const given = Object(options?.env) === options?.env ? { ...options, env: restored(options.env) } : options;
      return Reflect.construct(target, given === undefined ? [file] : [file, given], kind);
    },
  });
}

module.exports = { start };
