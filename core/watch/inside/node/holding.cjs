// The debugger skips the watcher's other files while it steps, and so any `debugger` statement in them.
"use strict";

exports.hold = () => {
  debugger;
};
