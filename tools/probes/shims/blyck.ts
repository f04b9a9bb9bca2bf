// @BLYCK@:shim  blyckDbg("after-add", { qty });  blyckAssert(total >= 0, "total-ok", { total });
// Silent when NODE_ENV is "production", unless BLYCK_DEBUG=1 (in a browser, globalThis.BLYCK_DEBUG = 1).
declare const process: any;

function blyckEmit(level: string, label: string, vals: unknown): void {
  try {
    const scope: any = globalThis, host = scope.process, env = host?.env ?? {};
    let release = false;
    // Spelled out, so that a bundler can fill it in.
    try { release = process.env.NODE_ENV === "production"; } catch {}
    if (release && String(env.BLYCK_DEBUG ?? scope.BLYCK_DEBUG) !== "1") return;
    const plain = (v: any, up: unknown[]): unknown => {
      try {
        if (typeof v === "number") return Number.isFinite(v) ? v : String(v);
        if (typeof v === "function") return `[function ${v.name}]`;
        if (v === null || typeof v === "boolean") return v;
        if (typeof v !== "object" || v instanceof Error || v instanceof RegExp) return String(v);
        if (up.includes(v)) return "[cycle]";
        if (up.length > 8) return "[deep]";
        const inner = (item: unknown) => plain(item, [...up, v]);
        if (typeof v.toJSON === "function") return inner(v.toJSON());
        if (Array.isArray(v) || v instanceof Set) return Array.from(v, inner);
        return Object.fromEntries(Array.from(v instanceof Map ? v : Object.entries(v), ([k, x]: any) => [String(k), inner(x)]));
      } catch { return "[unreadable]"; }
    };
    const frame = (new Error().stack ?? "").split("\n").filter((line) => /:\d+:\d+\)?$/.test(line))[2] ?? "";
    const loc = /([^/\\(@]+?)(?:\?.*)?(:\d+):\d+\)?$/.exec(frame)?.slice(1).join("");
    const line = "@BLYCK@ " + JSON.stringify({ label: String(label), vals: plain(vals ?? {}, []), level, loc });
    try {
      const fs = host.getBuiltinModule?.("fs") ?? host.mainModule.require("fs");
      fs.appendFileSync(env.BLYCK_TTY, line + "\n", { flag: fs.constants.O_WRONLY | fs.constants.O_APPEND | fs.constants.O_NOCTTY });
    } catch {
      if (host?.stderr) host.stderr.write(line + "\n"); else scope.console.log(line);
    }
  } catch {}
}
export function blyckDbg(label: string, vals?: unknown): void { blyckEmit("debug", label, vals); }
export function blyckAssert(cond: unknown, label: string, vals?: unknown): void { if (!cond) blyckEmit("assert", label, vals); }
