// Values as JSON for an event, and as one short line for a recording. No getter, trap or toString is run.
// The debugger and the browser evaluate this file too, where there is no `require`.
"use strict";
const types = typeof require === "function" ? require("node:util").types : undefined;
const { getOwnPropertyDescriptor, getPrototypeOf, keys } = Object;
const { isArray } = Array;
const { stringify } = JSON;
const call = Function.prototype.call.bind(Function.prototype.call);
const getter = (prototype, name) => getOwnPropertyDescriptor(prototype, name).get;
const mapSize = getter(Map.prototype, "size"), setSize = getter(Set.prototype, "size");
const typedLength = getter(getPrototypeOf(Uint8Array.prototype), "length");
const { entries: mapEntries } = Map.prototype, { values: setValues } = Set.prototype;
const functionText = Function.prototype.toString;
const { getTime, toISOString } = Date.prototype;
const regExpSource = getter(RegExp.prototype, "source"), regExpFlags = getter(RegExp.prototype, "flags");
const urlText = typeof URL === "function" ? getter(URL.prototype, "href") : undefined;

const DEPTH = 6, ITEMS = 100, VALUES = 2000, CHARACTERS = 2000, TOTAL_CHARACTERS = 50000;
const GETTER = Symbol("getter");

const accepts = (method) => (value) => {
  try {
    call(method, value);
    return true;
  } catch {
    return false;
  }
};
const isMap = types?.isMap ?? accepts(mapSize), isSet = types?.isSet ?? accepts(setSize);
const isDate = types?.isDate ?? accepts(getTime), isRegExp = types?.isRegExp ?? accepts(regExpSource);
const isTyped = types?.isTypedArray ?? accepts(typedLength);
const isError = types?.isNativeError ?? ((value) => value instanceof Error);
const isPromise = types?.isPromise ?? ((value) => value instanceof Promise);
const isDom = (value) => types === undefined && typeof Node === "function" && (value === globalThis || value instanceof Node);
const isProxy = types?.isProxy ?? (() => false);

function own(value, key) {
  let found;
  try {
    found = getOwnPropertyDescriptor(value, key);
  } catch {
    // An export that its module has not reached yet.
    return undefined;
  }
  return found === undefined || "value" in found ? found?.value : GETTER;
}

function inherited(value, key) {
  for (let holder = value; holder !== null && !isProxy(holder); holder = getPrototypeOf(holder)) {
    const found = own(holder, key);
    if (found !== undefined) return found;
  }
  return undefined;
}

// `value.a.b`, or GETTER where only running code could tell.
function follow(value, names) {
  for (const name of names) {
    if (value === null || (typeof value !== "object" && typeof value !== "function") || isProxy(value)) return GETTER;
    value = inherited(value, name);
  }
  return value;
}

const text = (value, otherwise) => (typeof value === "string" ? value : otherwise);
const functionName = (value) => (isProxy(value) ? "" : text(own(value, "name"), ""));

// Only the class's own code can read them, so its text is the one sign of them.
function hasPrivateFields(prototype) {
  for (; prototype !== null && !isProxy(prototype); prototype = getPrototypeOf(prototype)) {
    const maker = own(prototype, "constructor");
    if (typeof maker === "function" && /^class\b[^]*\bthis\.#[\w$]+(?![\w$(])/.test(call(functionText, maker))) return true;
  }
  return false;
}

// What kind of thing the objects with one prototype are.
const kinds = new WeakMap();

function kindOf(value) {
  const prototype = getPrototypeOf(value);
  let kind = prototype === null ? { name: "", is: "object" } : kinds.get(prototype);
  if (kind === undefined) {
    const maker = inherited(prototype, "constructor");
    const name = typeof maker === "function" ? functionName(maker) : "";
    const tests = { array: isArray, map: isMap, set: isSet, date: isDate, regexp: isRegExp, typed: isTyped, error: isError, promise: isPromise, dom: isDom };
    const is = keys(tests).find((each) => tests[each](value)) ?? "object";
    kind = { name: name === "Object" || name === "Array" ? "" : name, is, hides: is === "object" && hasPrivateFields(prototype) };
    kinds.set(prototype, kind);
  }
  return kind;
}

function describeError(error) {
  if (error === null || typeof error !== "object" || isProxy(error)) return summary(error);
  const message = inherited(error, "message");
  if (typeof message !== "string") return summary(error);
  const name = text(inherited(error, "name"), "Error");
  return `${name === "Error" ? kindOf(error).name || name : name}${message && ": "}${message}`;
}

function first(iterator, most) {
  const items = [];
  for (const item of iterator) if (items.push(item) >= most) break;
  return items;
}

// One of: { text }, { items, length }, { pairs, length, keyed?, hides? }. Each has the type's `name`.
function open(value, most) {
  if (isProxy(value)) return { text: "[Proxy]" };
  const { name, is, hides } = kindOf(value);
  if (is === "array" || is === "typed") {
    const length = is === "array" ? value.length : call(typedLength, value);
    const items = [];
    for (let index = 0; index < length && index < most; index += 1) items.push(own(value, index));
    return { name, items, length };
  }
  if (is === "set") return { name, items: first(call(setValues, value), most), length: call(setSize, value) };
  if (is === "map") return { name, pairs: first(call(mapEntries, value), most), length: call(mapSize, value), keyed: true };
  if (is === "date") return { text: Number.isNaN(call(getTime, value)) ? "Invalid Date" : call(toISOString, value) };
  if (is === "regexp") return { text: `/${call(regExpSource, value)}/${name === "RegExp" ? call(regExpFlags, value) : ""}` };
  if (is === "error") return { text: typeof inherited(value, "message") === "string" ? describeError(value) : name };
  if (is === "promise") return { text: "[Promise]" };
  if (is === "dom") return { text: `[${name}]` };
  if (name === "URL" && accepts(urlText)(value)) return { text: call(urlText, value) };
  const names = keys(value), pairs = [];
  for (let index = 0; index < names.length && index < most; index += 1) pairs.push([names[index], own(value, names[index])]);
  return { name, pairs, length: names.length, hides };
}

const cut = (whole, limit = CHARACTERS) => (whole.length > limit ? `${whole.slice(0, limit)}… ${whole.length - limit} more` : whole);

function plain(root, values = VALUES, characters = TOTAL_CHARACTERS) {
  function convert(value, parents) {
    values -= 1;
    if (value === null || typeof value === "boolean") return value;
    if (value === GETTER) return "[getter]";
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "function") return `[function ${functionName(value)}]`;
    if (typeof value !== "object") {
      const shown = cut(String(value), characters > 0 ? CHARACTERS : 40);
      characters -= shown.length;
      return shown;
    }
    if (parents.includes(value)) return "[cycle]";
    const inside = open(value, ITEMS);
    if (inside.text !== undefined) return cut(inside.text);
    if (parents.length >= DEPTH || values <= 0) return `[${inside.name || (inside.items ? "Array" : "Object")} …]`;
    const inner = (item) => convert(item, [...parents, value]);
    const left = inside.length - (inside.items ?? inside.pairs).length;
    if (inside.items) return inside.items.map(inner).concat(left > 0 ? [`… ${left} more`] : []);
    const fields = Object.create(null);
    for (const [key, item] of inside.pairs) {
      let label = typeof key === "string" ? cut(key, 200) : summary(key);
      // 1 and "1" are two keys of a Map, and JSON has one spelling for both.
      while (label in fields) label += "′";
      fields[label] = inner(item);
    }
    if (left > 0) fields["…"] = `${left} more`;
    if (inside.hides) fields["#…"] = "private fields, shown only when named";
    return fields;
  }

  try {
    return convert(root, []);
  } catch (error) {
    return `[the watcher could not read it: ${error?.name}]`;
  }
}

// By how deep the value lies: the characters of a string, and the parts of a container.
const SHORT_CHARACTERS = [100, 32, 16], SHORT_PARTS = [8, 3, 0], ROOM = 120;
const IDENTIFIER = /^[\w$]+$/;

function line(whole, limit) {
  const shown = whole.length > limit ? `${whole.slice(0, limit)}…+${whole.length - limit}` : whole;
  return /[\0-\x1f]/.test(shown) ? stringify(shown).slice(1, -1).replaceAll('\\"', '"') : shown;
}

function summary(value, depth = 0) {
  switch (typeof value) {
    case "string": {
      const limit = SHORT_CHARACTERS[depth];
      return value.length <= limit ? stringify(value) : `${stringify(value.slice(0, limit))}…+${value.length - limit}`;
    }
    case "function":
      return `[function ${line(functionName(value), 40)}]`;
    case "bigint":
      return `${line(`${value}`, 60)}n`;
    case "symbol":
      return value === GETTER ? "[getter]" : line(String(value), 40);
    case "object":
      return value === null ? "null" : summaryOfObject(value, depth);
    default:
      return value === 0 && 1 / value < 0 ? "-0" : `${value}`;
  }
}

function summaryOfObject(value, depth) {
  let inside;
  try {
    inside = open(value, SHORT_PARTS[depth]);
  } catch {
    return "<not read>";
  }
  if (inside.text !== undefined) return line(inside.text, depth === 0 ? 100 : 50);
  const parts = inside.items ?? inside.pairs;
  let shown = "", count = 0;
  for (; count < parts.length && depth < 2 && shown.length <= ROOM >> depth; count += 1) {
    if (count) shown += ", ";
    const part = parts[count];
    if (inside.items) shown += summary(part, depth + 1);
    else if (inside.keyed) shown += `${summary(part[0], depth + 1)} => ${summary(part[1], depth + 1)}`;
    else shown += `${IDENTIFIER.test(part[0]) ? line(part[0], 32) : summary(part[0], 1)}: ${summary(part[1], depth + 1)}`;
  }
  if (inside.length > count) shown += `${count ? ", " : ""}…+${inside.length - count}`;
  if (inside.hides) shown += shown ? ", #…" : "#…";
  return inside.items ? `${inside.name}[${shown}]` : `${inside.name}{${shown}}`;
}

module.exports = { GETTER, cut, describeError, follow, line, open, plain, summary };
