// The frames of ../frames.py, with JSON both ways. Reading blocks: the worker serves one call at a time.
"use strict";
const { readSync, writeSync } = require("node:fs");
const json = require("./json.js");

const CHANNEL = 0;
const HEADER_BYTES = 5;
// The limits are set by the worker's first frame.
const terms = { mostPrinted: 0, mostBytes: Infinity, wasRefused: false };

/** A fault that the worker has its own words for. */
class Fault extends Error {
  constructor(kind, detail = "", line = 0) {
    super(detail);
    this.report = [kind, detail, "", line];
  }
}

function readBytes(size) {
  const bytes = Buffer.allocUnsafe(size);
  for (let filled = 0; filled < size; ) {
    const more = readSync(CHANNEL, bytes, filled, size - filled, null);
    if (!more) process.exit();
    filled += more;
  }
  return bytes;
}

function readRaw() {
  const header = readBytes(HEADER_BYTES);
  return [String.fromCharCode(header[0]), readBytes(header.readUInt32BE(1))];
}

const read = () => readRaw().map(String);

function encode(value) {
  try {
    return json.stringify(value);
  } catch (error) {
    throw error.name === "RangeError" ? new Fault("depth") : new Fault("json", error.message);
  }
}

function write(kind, value, body = encode(value)) {
  const header = kind.padEnd(HEADER_BYTES);
  const frame = typeof body === "string" ? Buffer.from(header + body) : Buffer.concat([Buffer.from(header), body]);
  if (frame.length - HEADER_BYTES > terms.mostBytes) throw new Fault("size");
  frame.writeUInt32BE(frame.length - HEADER_BYTES, 1);
  for (let sent = 0; sent < frame.length; ) sent += writeSync(CHANNEL, frame, sent);
}

/** Has the worker do something, and gives its answer as values of `realm`. */
function ask(service, options, realm = globalThis) {
  write("Q", { service, ...options });
  const { value, error } = json.parse(read()[1], realm);
  terms.wasRefused ||= Boolean(error);
  if (error) throw new realm.Error(error);
  return value;
}

module.exports = { Fault, ask, read, readRaw, terms, write };
