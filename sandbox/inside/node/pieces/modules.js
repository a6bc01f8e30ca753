// Loads a piece from memory. Each `require` in it was resolved when it was installed.
"use strict";
const fs = require("node:fs");
const { isBuiltin } = require("node:module");
const { dirname } = require("node:path");
const vm = require("node:vm");
const { zstdDecompressSync } = require("node:zlib");
const { readRaw, terms, write } = require("../channel.js");

const MOST_PRECOMPILED = 2 << 20; // bytes of source, which compile to about three times as many

let packed; // what apps/integrations/pieces/pack.js wrote
let compiled; // laid out in the same way, without zstd

/** An index on one line, and then the parts that it locates. */
function unpack(all) {
  const start = all.indexOf("\n") + 1;
  const index = start ? JSON.parse(all.toString("utf8", 0, start)) : { files: {} };
  const { files } = index;
  return { ...index, part: (path) => files[path] && all.subarray(start + files[path].from, start + files[path].to) };
}

function compile(path, source, cachedData) {
  const body = source.toString().replace(/^#!/, "//");
  return new vm.Script(`(function (exports, require, module, __filename, __dirname) {${body}\n})`, {
    filename: path,
    cachedData,
    importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  });
}

/** Compiles every function, and runs none. */
function precompile() {
  const { setFlagsFromString } = require("node:v8");
  const { files, part } = unpack(zstdDecompressSync(packed));
  const scripts = new Map();
  let room = MOST_PRECOMPILED;
  setFlagsFromString("--no-lazy");
  for (const path of Object.keys(files).filter((it) => /\.c?js$/.test(it))) {
    if (part(path).length > room) continue;
    room -= part(path).length;
    try {
      scripts.set(path, compile(path, part(path)));
    } catch {
      // It may never be required.
    }
  }
  setFlagsFromString("--lazy"); // first, since the flags are part of what is written
  const [index, parts] = [{}, []];
  let size = 0;
  for (const [path, script] of scripts) {
    parts.push(script.createCachedData());
    index[path] = { from: size, to: (size += parts.at(-1).length) };
  }
  return Buffer.concat([Buffer.from(`${JSON.stringify({ files: index })}\n`), ...parts]);
}

/** Before the first order: see sandbox/node/piece_code.py. */
function receiveCode() {
  packed = readRaw()[1];
  const [kind, body] = readRaw();
  compiled = kind === "m" ? precompile() : body;
  if (kind === "m") write("O", undefined, compiled.length > terms.mostBytes ? "" : compiled);
}

function loadPiece() {
  const { entry, files, part } = unpack(zstdDecompressSync(packed));
  const cached = unpack(compiled).part;
  const loaded = new Map();

  // A module reads its WebAssembly from beside itself.
  const { readFileSync } = fs;
  fs.readFileSync = (path, ...options) => {
    return (String(path).endsWith(".wasm") && part(String(path).slice(1))) || readFileSync(path, ...options);
  };

  function load(path) {
    if (loaded.has(path)) return loaded.get(path).exports;
    const { requires } = files[path];
    const module = { id: path, exports: {} };
    module.require = (name) => {
      if (Object.hasOwn(requires, name)) return load(requires[name]);
      if (isBuiltin(name)) return require(name);
      throw Object.assign(new Error(`Cannot find module '${name}'`), { code: "MODULE_NOT_FOUND" });
    };
    Object.assign(module.require, { cache: {}, resolve: (name) => requires[name] ?? name });
    loaded.set(path, module);
    try {
      if (path.endsWith(".json")) return (module.exports = JSON.parse(part(path).toString()));
      const body = compile(path, part(path), cached(path)).runInThisContext();
      body.call(module.exports, module.exports, module.require, module, `/${path}`, dirname(`/${path}`));
      return module.exports;
    } catch (error) {
      loaded.delete(path);
      throw error;
    }
  }

  const piece = Object.values(load(entry)).find((it) => it?.metadata && it.getAction);
  if (!piece) throw new Error("The package exports no piece.");
  return piece;
}

module.exports = { loadPiece, receiveCode };
