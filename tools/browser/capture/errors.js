// Playwright gives no place for a script that does not parse, and only "Object" for a thrown object.
// The page hears of an error first, so it passes on what is missing.
(() => {
  const say = console.debug.bind(console, "@WORKBENCH-ERROR@");
  const { stringify } = JSON;
  const isPlain = (value) => value?.constructor === Object;
  const tell = (thrown, url, line) => {
    try {
      if (isPlain(thrown)) say(stringify({ message: stringify(thrown).slice(0, 2000) }));
      else if (url && thrown instanceof SyntaxError) say(stringify({ url, line }));
    } catch {}
  };
  addEventListener("error", (event) => tell(event.error, event.filename, event.lineno));
  addEventListener("unhandledrejection", (event) => tell(event.reason));
})();
