// Evaluated in each context of the debugged Node, and called with the watcher's values.cjs.
({ open, plain, summary }) => {
  const HIDDEN = /^(exports|require|module|__filename|__dirname|__vi.*|__wb.*)$/;

  // One page of a value's parts, as [total, name, text, part, name, text, part, …].
  function page(value, start, count, isScope) {
    const inside = open(value, isScope ? Infinity : start + count);
    let parts = inside.items?.map((item, index) => [String(index), item]) ?? inside.pairs ?? [];
    if (inside.keyed) parts = parts.map(([key, item]) => [summary(key), item]);
    if (isScope) {
      const isWrapped = parts.some(([name]) => name === "__filename");
      parts = parts.filter(([name, item]) => typeof item !== "function" && !(HIDDEN.test(name) && (isWrapped || name[0] === "_")));
    }
    const shown = parts.slice(start, start + count).flatMap(([name, item]) => [name, summary(item), item]);
    return [isScope ? parts.length : (inside.length ?? 0), ...shown];
  }

  Object.defineProperty(globalThis, Symbol.for("workbench"), { value: { page, plain, summary }, configurable: true });
};
