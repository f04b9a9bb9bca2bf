// Evaluated inside the debugged Node: a value as JSON, cut where it is deep, long or cyclic. No getter is run.
(function plain(root) {
  const DEPTH = 6, ITEMS = 100, CHARACTERS = 2000;
  let budget = 2000;
  const cut = (text) =>
    text.length > CHARACTERS ? `${text.slice(0, CHARACTERS)}… ${text.length - CHARACTERS} more` : text;

  function first(iterable) {
    const items = [];
    for (const item of iterable) if (items.push(item) === ITEMS) break;
    return items;
  }

  function convert(value, parents) {
    budget -= 1;
    if (value === null || typeof value === "boolean") return value;
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "function") return `[function ${value.name}]`;
    if (typeof value !== "object") return cut(String(value));
    if (value instanceof Date) return value.toJSON();
    if (value instanceof Error || value instanceof RegExp) return cut(String(value));
    if (value instanceof Promise) return "[Promise]";
    if (parents.includes(value)) return "[cycle]";
    if (parents.length >= DEPTH || budget <= 0) return `[${value.constructor?.name ?? "Object"} …]`;
    const inner = (item) => convert(item, [...parents, value]);
    if (Array.isArray(value) || value instanceof Set || (ArrayBuffer.isView(value) && "length" in value)) {
      const left = (value.length ?? value.size) - ITEMS;
      return first(value).map(inner).concat(left > 0 ? [`… ${left} more`] : []);
    }
    const keys = value instanceof Map ? value.keys() : Object.keys(value);
    const fields = first(keys).map((key) => {
      const own = value instanceof Map ? { value: value.get(key) } : Object.getOwnPropertyDescriptor(value, key);
      return [typeof key === "object" ? JSON.stringify(inner(key)) : String(key), own.get ? "[getter]" : inner(own.value)];
    });
    const left = (keys.length ?? value.size) - ITEMS;
    return Object.fromEntries(left > 0 ? [...fields, ["…", `${left} more`]] : fields);
  }

  try {
    return convert(root, []);
  } catch (error) {
    return `[unreadable: ${error?.name}]`;
  }
})
