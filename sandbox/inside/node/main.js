// Serves one account's invocations, one at a time, in a process that is already confined.
// Nothing in this folder is a guard.
"use strict";
const { read, terms, write } = require("./channel.js");
const script = require("./script.js");

const servesPiece = process.argv[2] === "piece"; // which has the whole process, and no realm of its own
let around, finish;

// By the kind of the worker's frame. Each starts its work, and returns what gives the answer.
const ORDERS = {
  c(body) {
    script.compile(JSON.parse(body));
    return () => null;
  },
  s(body) {
    const end = body.indexOf("\n");
    return script.start(around, JSON.parse(body.slice(0, end)), body.slice(end + 1), fail);
  },
  p: (body) => require("./pieces/index.js").start(body),
};

/** Whatever the code had under way ends with the process. */
function fail(error) {
  write("F", script.report(error));
  process.exit();
}

function serve() {
  if (!servesPiece) around = script.prepare();
  const [kind, body] = read();
  finish = ORDERS[kind](body);
}

// An invocation ends when the event loop is empty, so none of its work is left for the next.
process.on("beforeExit", () => {
  const output = finish();
  if (servesPiece) write("O", undefined, output);
  else write(around.hasChangedNode() ? "L" : "O", output);
  setImmediate(serve);
});
process.on("uncaughtException", fail).on("unhandledRejection", fail);

for (const name in process.env) delete process.env[name];
Error.stackTraceLimit = 30;
Object.assign(terms, JSON.parse(read()[1]));
write("Y", null);
if (servesPiece) require("./pieces/modules.js").receiveCode();
setImmediate(serve);
