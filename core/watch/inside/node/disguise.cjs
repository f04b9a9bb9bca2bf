// Rewritten code must look as it was written: to `toString`, and in the columns of a stack trace.
"use strict";
const scripts = require("./scripts.cjs");

const wrapped = new WeakMap(), unwrapped = new WeakMap();
const linesOf = new Map();

function originalColumn(name, line, column) {
  const text = name && scripts.rewritten.size > 0 ? scripts.rewritten.get(knownPath(name)) : undefined;
  if (text === undefined || !line || !column) return column;
  if (linesOf.get(name)?.text !== text) linesOf.set(name, { text, lines: text.split(/\r\n|[\n\r\u2028\u2029]/) });
  let removed = 0;
  for (const [start, length] of scripts.insertionsIn(linesOf.get(name).lines[line - 1] ?? "")) {
    if (start < column - 1) removed += Math.min(length, column - 1 - start);
  }
  return column - removed;
}

const paths = new Map();

function knownPath(name) {
  if (!paths.has(name)) paths.set(name, scripts.pathOf(name));
  return paths.get(name);
}

function corrected(site) {
  const name = site.getFileName?.(), line = site.getLineNumber?.(), column = site.getColumnNumber?.();
  const right = originalColumn(name, line, column);
  if (right === column) return site;
  // Libraries copy a call site by the methods of its prototype.
  const methods = {};
  for (const key of Object.getOwnPropertyNames(Object.getPrototypeOf(site))) {
    if (key !== "constructor") methods[key] = () => site[key]();
  }
  methods.getColumnNumber = () => right;
  methods.getEnclosingColumnNumber = () => originalColumn(name, site.getEnclosingLineNumber(), site.getEnclosingColumnNumber());
  methods.toString = () => site.toString().replace(/:\d+(\)?)$/, `:${right}$1`);
  return Object.create(methods);
}

function plainStack(error, sites) {
  return [Error.prototype.toString.call(error), ...sites].join("\n    at ");
}

function wrap(format) {
  if (!wrapped.has(format)) {
    const correcting = function (error, sites) {
      return format.call(this, error, sites.filter((site) => !site.getFileName?.()?.startsWith(__dirname)).map(corrected));
    };
    wrapped.set(format, correcting);
    unwrapped.set(correcting, format);
  }
  return wrapped.get(format);
}

// `realm` holds one context's own Error and Function.
function disguise(realm, isMain) {
  let format = realm.Error.prepareStackTrace;
  const byDefault = isMain ? (format ?? plainStack) : undefined;
  Object.defineProperty(realm.Error, "prepareStackTrace", {
    configurable: true,
    get() {
      const chosen = typeof format === "function" ? format : byDefault;
      return chosen && wrap(chosen);
    },
    set(value) {
      format = unwrapped.get(value) ?? value;
    },
  });
  const { toString } = realm.Function.prototype;
  realm.Function.prototype.toString = new Proxy(toString, {
    apply(target, self, given) {
      const text = Reflect.apply(target, self, given);
      if (!text.includes(scripts.OPEN)) return text;
      // An arrow's text ends within our last insertion.
      const rest = scripts.original(text), open = rest.lastIndexOf(scripts.OPEN);
      return (open < 0 ? rest : rest.slice(0, open)).replace(/\/\*wb>\*\//g, "");
    },
  });
}

module.exports = { disguise };
