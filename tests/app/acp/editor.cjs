// An editor built on the protocol's TypeScript client, and steered by the test in lines of JSON.
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");
const { Readable, Writable } = require("node:stream");
const { pathToFileURL } = require("node:url");

const [library, command, ...args] = process.argv.slice(2);
const tell = (message) => console.log(JSON.stringify(message));
const waiting = [];

import(pathToFileURL(library)).then(async (acp) => {
  const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  agent.on("exit", (code) => process.exit(code ?? 1));
  const editor = acp.client({ name: "test-editor" });
  editor.onNotification("session/update", ({ params }) => tell({ update: params }));
  for (const method of ["session/request_permission", "fs/read_text_file", "fs/write_text_file"]) {
    editor.onRequest(method, ({ params }) => new Promise((answer) => tell({ asked: waiting.push(answer) - 1, method, params })));
  }
  const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
  await editor.connectWith(stream, async (connection) => {
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, method, params, asked, answer } = JSON.parse(line);
      if (answer) waiting[asked](answer);
      else if (!id) connection.notify(method, params);
      else {
        connection.request(method, params).then(
          (result) => tell({ id, result }),
          ({ code, message }) => tell({ id, result: { error: message, code } }),
        );
      }
    }
    agent.stdin.end();
  });
});
