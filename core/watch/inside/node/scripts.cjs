// Which scripts matter to the plan, and rewriting those that are traced or recorded.
"use strict";
const { realpathSync } = require("node:fs");
const { basename, dirname, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { ask, isOwn, plan, readFileSync, report } = require("./reports.cjs");

// Around all that we insert, so that it can be taken out again.
const OPEN = "/*<wb*/", CLOSE = "/*wb>*/";
const INSERTED = /\/\*<wb\*\/[^]*?\/\*wb>\*\//g;

const probes = plan.points.filter((each) => each.kind === "probe");
const traces = plan.points.filter((each) => each.kind === "trace");
const stem = (path) => basename(path).split(".")[0];

function pathOf(name) {
  if (typeof name !== "string" || !(name.startsWith("file:") || name.includes("/") || /\.[cm]?[jt]sx?$/.test(name))) return "";
  if (/^(?!file:)[a-z][\w+.-]*:/.test(name)) return "";
  const path = name.startsWith("file:") ? fileURLToPath(name) : resolve(name.split("?")[0]);
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

function mapMentions(path, address, names) {
  try {
    const inline = /^data:[^,]*base64,/.exec(address);
    const map = inline
      ? Buffer.from(address.slice(inline[0].length), "base64")
      : readFileSync(resolve(dirname(path), decodeURI(address)));
    return names.some((name) => map.includes(`${name}"`) || map.includes(`${name}?`));
  } catch {
    // The workbench will say what is wrong with the map.
    return true;
  }
}

// Whether this script may hold a probe's line. `address` is that of its source map.
function mayBeProbed(path, address) {
  if (probes.some((probe) => probe.path === path)) return true;
  const near = path && !isOwn(path) ? probes.filter((probe) => !isOwn(probe.path)) : probes;
  if (near.length === 0) return false;
  if (address) return mapMentions(path, address, near.map((probe) => basename(probe.path)));
  return path !== "" && (near.some((probe) => stem(probe.path) === stem(path)) || (isOwn(path) && /\/(dist|build|out)\//.test(path)));
}

function mayBeRewritten(path, text) {
  if (!path || path.endsWith(".json") || plan.never.some((start) => path.startsWith(start))) return false;
  if (isOwn(path)) return plan.record || traces.some(({ word }) => text().includes(word));
  return traces.some(({ name, anywhere, word }) => (anywhere || path.includes(`/${name.split(".")[0]}/`)) && text().includes(word));
}

// By the name that V8 knows a script by: its text before and after, and the workbench's answer.
const rewritten = new Map();

// What is compiled only to check it never runs.
const state = { checking: false };

function apply(text, insertions) {
  let result = "", from = 0;
  for (const [offset, code] of insertions) {
    result += text.slice(from, offset) + OPEN + code + CLOSE;
    from = offset;
  }
  return result + text.slice(from);
}

// `check` throws if the new text does not compile.
function rewrite(name, text, check) {
  const path = pathOf(name);
  if (typeof text !== "string" || !mayBeRewritten(path, () => text) || text.includes(OPEN)) return text;
  let answer;
  try {
    answer = ask(path, text);
    if (answer.insertions.length === 0) return text;
    const result = apply(text, answer.insertions);
    state.checking = true;
    check?.(result, text);
    remember(path, result);
    return result;
  } catch (error) {
    refuse(path, answer, `the watcher could not rewrite it (${error.message})`);
    return text;
  } finally {
    state.checking = false;
  }
}

function refuse(path, answer, cause) {
  report("unwatched", { path, cause, points: answer?.traces ?? plan.points.flatMap((each, index) => (each.kind === "trace" ? [index] : [])), recorded: plan.record && isOwn(path) });
}

const original = (text) => text.replace(INSERTED, "");

// Where our insertions lie in a rewritten text: each an offset and a length.
function insertionsIn(text) {
  return [...text.matchAll(INSERTED)].map((found) => [found.index, found[0].length]);
}

function remember(path, text) {
  rewritten.set(path, text);
}

module.exports = { OPEN, insertionsIn, mayBeProbed, mayBeRewritten, original, pathOf, refuse, remember, rewrite, rewritten, state, traces };
