// Replies that have whatever member or header a piece reads, for apps/integrations/pieces/tracing.py.
// Each value names its reply and itself, so the worker can see where the piece sends it.
"use strict";

const REPLY = /^zctrace\d+x$/;
const HEADER = "x-zctrace";
const ABSENT = /^then$|err|fault|fail|^(content|retry)-|^location$/i;
const AS_TEXT = /^(toString|valueOf|trim|replace|replaceAll|split|startsWith)$/;
const DEEPEST = 5; // or a walk from each item to its parent would never end

const valueOf = (reply, name) => `${reply}${Buffer.from(name).toString("hex")}x`;

function anything(reply, name = "", depth = 0) {
  const text = valueOf(reply, name);
  return new Proxy(Object.create(null), {
    get(_, key) {
      if (key === Symbol.toPrimitive || key === "toJSON") return () => text;
      if (typeof key === "symbol" || ABSENT.test(key) || depth === DEEPEST) return undefined;
      if (AS_TEXT.test(key)) return text[key].bind(text);
      return anything(reply, /^(\d+|value)$/.test(key) ? name : key, depth + 1);
    },
  });
}

const { parse } = JSON;
JSON.parse = (text, reviver) => (REPLY.test(text) ? anything(String(text)) : parse(text, reviver));

const { get } = Headers.prototype;
Headers.prototype.get = function (name) {
  const reply = !ABSENT.test(name) && get.call(this, HEADER);
  return get.call(this, name) ?? (reply ? valueOf(reply, name.toLowerCase()) : null);
};
