// Does one thing with a piece. A process loads one piece, and serves one connection.
"use strict";
const { inspect } = require("node:util");
const { ask } = require("../channel.js");
const json = require("../json.js");
const { bareAuth, contextOf, payloadOf, server, typeDynamicInputs } = require("./context.js");
const { authsOf, describePiece, describeProperty, each, optionsOf } = require("./describe.js");
const { loadPiece } = require("./modules.js");
const { begin, current, end, prepare } = require("./surroundings.js");

const MESSAGE_CHARACTERS = 1000;
const DENIED = ["EACCES", "EPERM", "ENOSYS"];

let piece, isTraced;

const operationOf = ({ kind, name }) => (kind === "action" ? piece.getAction(name) : piece.getTrigger(name));

async function callOperation(order) {
  const operation = operationOf(order);
  const context = await contextOf(piece, operation, order);
  if (order.kind === "action" && !order.isRehearsal) await typeDynamicInputs(operation, context);
  return operation[order.do]?.(context);
}

async function askProperty(order, method) {
  const operation = operationOf(order);
  const property = operation.props[order.property];
  if (typeof property[method] !== "function") return property[method];
  const context = await contextOf(piece, operation, order);
  return property[method](context.propsValue, context);
}

/** The one signature that the worker makes for a piece, since all it is for is a comparison. */
function hmacByWorker(algorithm) {
  const parts = [];
  const hmac = {
    update: (data, encoding) => parts.push(Buffer.from(data, encoding)) && hmac,
    digest(encoding) {
      const content = Buffer.concat(parts).toString("base64");
      const digest = Buffer.from(ask("hmac", { algorithm, content }), "base64");
      return encoding ? digest.toString(encoding) : digest;
    },
  };
  return hmac;
}

const ORDERS = {
  describe: () => describePiece(piece),
  async validate({ connection }) {
    const auth = authsOf(piece)[connection.index];
    const verdict = await auth.validate?.({ auth: bareAuth(auth.type, connection), server });
    if (verdict?.valid === false) throw new Error(verdict.error || "The credentials were not accepted.");
  },
  async choices(order) {
    const state = await askProperty(order, "options");
    const options = optionsOf(state);
    if (state?.disabled && !options.length && state.placeholder) throw new Error(state.placeholder);
    return options;
  },
  fields: async (order) => each(await askProperty(order, "props"), describeProperty),
  async verify({ payload, secret, webhookUrl }) {
    current.sign = hmacByWorker;
    try {
      const asked = { payload: payloadOf(payload), webhookSecret: secret, appWebhookUrl: webhookUrl };
      return (await piece.events.verify(asked)) === true;
    } finally {
      current.sign = undefined;
    }
  },
  parse: ({ payload }) => piece.events.parseAndReply({ payload: payloadOf(payload), server }),
};

async function perform(order) {
  if (order.isTraced) require("./tracing.js");
  if (order.isTraced !== isTraced) piece = undefined; // which may remember a made-up token
  isTraced = order.isTraced;
  piece ??= loadPiece();
  return (ORDERS[order.do] ?? callOperation)(order);
}

/** Starts it. What is returned gives the report as JSON, once the event loop is empty. */
function start(body) {
  if (!current.report) prepare();
  const order = json.parse(body, globalThis);
  begin(order.isRehearsal);
  const { report } = current;
  const settle = (outcome) => {
    Object.assign(report, outcome, { isFinished: true });
    if (current.report === report) end();
  };
  perform(order).then(
    (value) => settle({ value }),
    (error) => {
      if (DENIED.includes(error?.code)) report.lacks ??= "programs";
      const text = Error.isError(error) ? String(error.message || error.name) : inspect(error);
      settle({ error: text.slice(0, MESSAGE_CHARACTERS) });
    },
  );
  return () => {
    if (current.sockets > 0 && (!report.isFinished || report.error)) report.lacks ??= "sockets";
    end();
    return JSON.stringify(report, (_, it) => (typeof it === "bigint" ? JSON.rawJSON(String(it)) : it));
  };
}

module.exports = { start };
