// Rewriting ES modules as they load. On older versions of Node this runs on the loaders' own thread.
"use strict";
const scripts = require("./scripts.cjs");

const loading = new Set();

function rewritten(url, loaded, formats) {
  if (!url.startsWith("file:") || !formats.test(loaded.format ?? "") || loaded.source == null) return loaded;
  const text = typeof loaded.source === "string" ? loaded.source : new TextDecoder().decode(loaded.source);
  const source = scripts.rewrite(url, text);
  return source === text ? loaded : { ...loaded, source };
}

// It may be in the chain several times, and only the outermost acts.
exports.load = async function load(url, context, next) {
  if (loading.has(url)) return next(url, context);
  loading.add(url);
  try {
    return rewritten(url, await next(url, context), /^(module|commonjs)/);
  } finally {
    loading.delete(url);
  }
};

exports.loadSync = (url, context, next) => rewritten(url, next(url, context), /^(module|commonjs)/);
