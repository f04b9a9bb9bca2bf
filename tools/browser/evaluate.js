// Runs code in a page, and gives its value as JSON that shows elements, maps and errors too.
async (code, element) => {
  const MOST_VALUES = 20000;
  const MOST_CHARACTERS = 1e6;
  let values = 0;
  let characters = 0;
  const cut = (text, most = Infinity) => {
    const kept = text.slice(0, Math.min(most, MOST_CHARACTERS - characters));
    characters += kept.length;
    return kept.length < text.length ? `${kept}…` : kept;
  };
  const isFull = () => ++values > MOST_VALUES || characters >= MOST_CHARACTERS;
  const plain = (value, within) => {
    if (["function", "symbol", "bigint"].includes(typeof value)) return cut(String(value), 200);
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (typeof value === "string") return cut(value);
    if (typeof value !== "object" || value === null) return value;
    if (within.includes(value)) return "[Circular]";
    if (isFull() || within.length >= 20) return "[…]";
    if (value.window === value) return "[Window]";
    if (value instanceof globalThis.Node) return cut(value.outerHTML ?? value.textContent ?? value.nodeName, 2000);
    if (value instanceof Error || value instanceof RegExp) return cut(String(value));
    const inner = (each) => plain(each, [...within, value]);
    if (typeof value.toJSON === "function") return inner(value.toJSON());
    if (value[Symbol.iterator]) {
      const items = [];
      for (const item of value) {
        if (isFull()) return [...items, "[…]"];
        items.push(inner(item));
      }
      return items;
    }
    // A browser's own objects keep their properties on the prototype.
    const fields = {};
    for (const key in value) {
      if (!Object.hasOwn(value, key) && typeof value[key] === "function") continue;
      if (isFull()) return { ...fields, "…": "[…]" };
      fields[cut(key)] = inner(value[key]);
    }
    return fields;
  };
  let value = (0, eval)(code);
  if (typeof value === "function") value = value(element);
  return JSON.stringify(plain(await value, [])) ?? "undefined";
}
