// @BLYCK@:shim  blyckDbg("after-add", { qty });  blyckAssert(total >= 0, "total-ok", { total });
// Silent when NODE_ENV is "production", unless BLYCK_DEBUG=1 (in a browser, globalThis.BLYCK_DEBUG = 1).
declare const process: any;

function blyckOn(): boolean {
  const scope: any = globalThis;
  // Spelled out, so that a bundler can fill it in.
  try { if (process.env.NODE_ENV !== "production") return true; } catch { return true; }
  return String(scope.process?.env?.BLYCK_DEBUG ?? scope.BLYCK_DEBUG) === "1";
}

// No getter or toJSON of the program's is run.
function blyckPlain(v: any, up: unknown[]): unknown {
  try {
    if (typeof v === "number") return Number.isFinite(v) ? v : String(v);
    if (typeof v === "function") return `[function ${v.name}]`;
    if (v === null || typeof v === "boolean") return v;
    if (typeof v !== "object" || v instanceof Error || v instanceof RegExp) return String(v);
    if (v instanceof Date) return Number.isNaN(v.getTime()) ? "Invalid Date" : v.toISOString();
    if (v instanceof Promise) return "[Promise]";
    if (v.constructor?.name === "URL") return String(v);
    if (up.includes(v)) return "[cycle]";
    if (up.length > 8) return "[deep]";
    const inner = (item: unknown) => blyckPlain(item, [...up, v]);
    if (Array.isArray(v) || v instanceof Set) return Array.from(v, inner);
    if (v instanceof Map) return Object.fromEntries(Array.from(v, ([key, item]) => [String(key), inner(item)]));
    const fields = Object.entries(Object.getOwnPropertyDescriptors(v)).filter(([, field]) => field.enumerable);
    return Object.fromEntries(fields.map(([key, field]) => [key, "value" in field ? inner(field.value) : "[getter]"]));
  } catch { return "[unreadable]"; }
}

function blyckEmit(level: string, label: string, vals: unknown, loc?: string): void {
  try {
    const scope: any = globalThis, host = scope.process;
    if (!loc) {
      const frame = (new Error().stack ?? "").split("\n").filter((line) => /:\d+:\d+\)?$/.test(line))[2] ?? "";
      loc = /([^/\\(@]+?)(?:\?.*)?(:\d+):\d+\)?$/.exec(frame)?.slice(1).join("");
    }
    const line = "@BLYCK@ " + JSON.stringify({ label: String(label), vals: blyckPlain(vals ?? {}, []), level, loc });
    try {
      const fs = host.getBuiltinModule?.("fs") ?? host.mainModule.require("fs");
      fs.appendFileSync(host.env.BLYCK_TTY, line + "\n", { flag: fs.constants.O_WRONLY | fs.constants.O_APPEND | fs.constants.O_NOCTTY });
    } catch {
      if (host?.stderr) host.stderr.write(line + "\n"); else scope.console.log(line);
    }
  } catch {}
}

export function blyckDbg(label: string, vals?: unknown): void { if (blyckOn()) blyckEmit("debug", label, vals); }
export function blyckAssert(cond: unknown, label: string, vals?: unknown): void { if (!cond && blyckOn()) blyckEmit("assert", label, vals); }
