// Runs code in a page, and gives its value as JSON that shows elements, maps and errors too.
async (code, element) => {
  const MOST_VALUES = 20000;
  let values = 0;
  const plain = (value, within) => {
    if (["function", "symbol", "bigint"].includes(typeof value)) return String(value).slice(0, 200);
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (typeof value === "string") return value.slice(0, 1e6);
    if (typeof value !== "object" || value === null) return value;
    if (within.includes(value)) return "[Circular]";
    if (++values > MOST_VALUES || within.length > 20) return "[…]";
    if (value.window === value) return "[Window]";
    if (value instanceof globalThis.Node) return (value.outerHTML ?? value.textContent ?? value.nodeName).slice(0, 2000);
    if (value instanceof Error || value instanceof RegExp) return String(value);
    const inner = (each) => plain(each, [...within, value]);
    if (typeof value.toJSON === "function") return inner(value.toJSON());
    if (value[Symbol.iterator]) {
      const items = [];
      for (const item of value) {
        if (++values > MOST_VALUES) return [...items, "[…]"];
        items.push(inner(item));
      }
      return items;
    }
    // A browser's own objects keep their properties on the prototype.
    const fields = {};
    for (const key in value) if (Object.hasOwn(value, key) || typeof value[key] !== "function") fields[key] = inner(value[key]);
    return fields;
  };
  let value = (0, eval)(code);
  if (typeof value === "function") value = value(element);
  return JSON.stringify(plain(await value, [])) ?? "undefined";
}
