// The doors through which scripts are loaded: CommonJS, ES modules and `vm`.
"use strict";
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { hooks } = require("./calls.cjs");
const { disguise } = require("./disguise.cjs");
const { plan } = require("./reports.cjs");
const scripts = require("./scripts.cjs");
const tests = require("./tests.cjs");

const rewrites = plan.record || scripts.traces.length > 0;
const { Script, compileFunction } = vm;
const { runInContext } = Script.prototype;
const prepared = new WeakSet();

function offerHooks(scope) {
  Object.defineProperty(scope, "__workbench", { value: hooks, configurable: true });
}

function prepare(context) {
  if (Object(context) !== context || prepared.has(context) || !vm.isContext(context)) return context;
  prepared.add(context);
  const scope = runInContext.call(new Script("this"), context);
  tests.addContext(scope);
  if (!Object.isExtensible(context)) return context;
  offerHooks(context);
  // A context may have been lent the main one's Error and Function.
  if (rewrites && scope.Error !== Error && scope.Function !== Function) disguise(scope, false);
  return context;
}

// Makes a check that a rewritten text compiles, if the text did before.
const compiling = (compile) => (text, before) => {
  try {
    compile(text);
  } catch (error) {
    try {
      compile(before);
    } catch {
      return;
    }
    throw error;
  }
};
const asScript = compiling((text) => new Script(text));
const asFunction = compiling((text) => compileFunction(text.replace(/^#!/, "//")));

function replace(holder, name, make) {
  const original = holder[name];
  if (original) holder[name] = new Proxy(original, make);
}

const filenameIn = (options) => (typeof options === "string" ? options : options?.filename);

function openContexts() {
  replace(vm, "createContext", { apply: (...call) => prepare(Reflect.apply(...call)) });
  replace(Script.prototype, "runInContext", {
    apply: (target, self, given) => (prepare(given[0]), Reflect.apply(target, self, given)),
  });
}

function openVm() {
  // Each function's place for its options.
  for (const [name, at] of Object.entries({ runInThisContext: 1, runInContext: 2, runInNewContext: 2, compileFunction: 2 })) {
    replace(vm, name, {
      apply(target, self, [text, ...rest]) {
        const check = name === "compileFunction" ? asFunction : asScript;
        return Reflect.apply(target, self, [scripts.rewrite(filenameIn(rest[at - 1]), text, check), ...rest]);
      },
    });
  }
  replace(vm, "Script", {
    construct: (target, [text, options], kind) => Reflect.construct(target, [scripts.rewrite(filenameIn(options), text, asScript), options], kind),
  });
  replace(vm, "SourceTextModule", {
    construct: (target, [text, options], kind) => Reflect.construct(target, [scripts.rewrite(options?.identifier, text), options], kind),
  });
}

function openCommonJs() {
  replace(Module.prototype, "_compile", {
    apply: (target, self, [text, filename, ...rest]) => Reflect.apply(target, self, [scripts.rewrite(filename, text, asFunction), filename, ...rest]),
  });
}

// Ours must see a module after every other loader has compiled it, so it goes on top again after each.
function openModules() {
  const { loadSync } = require("./module-hooks.cjs");
  const { register, registerHooks } = Module;
  const [major, minor] = process.versions.node.split(".").map(Number);
  // Before these, hooks on the main thread change how an imported CommonJS module loads.
  if (registerHooks && (major > 25 || (major === 25 && minor >= 2) || (major === 24 && minor >= 12))) {
    let ours = registerHooks({ load: loadSync });
    replace(Module, "registerHooks", {
      apply(...call) {
        const theirs = Reflect.apply(...call);
        ours.deregister();
        ours = registerHooks({ load: loadSync });
        return theirs;
      },
    });
  } else if (register) {
    const onTop = () => register(pathToFileURL(`${__dirname}/module-hooks.cjs`));
    onTop();
    replace(Module, "register", { apply: (...call) => [Reflect.apply(...call), onTop()][0] });
  }
}

function start() {
  offerHooks(globalThis);
  openContexts();
  if (rewrites) {
    disguise(globalThis, true);
    openVm();
    openCommonJs();
    openModules();
  }
}

module.exports = { start };
