// Values as the record of calls holds them: results as parts of text, and arguments as data that can be edited.
// `calls.cjs` evaluates this as the body of a function.
"use strict";
const { types } = require("util");
const { createHash } = require("crypto");
const { stringify } = JSON;

const WHOLE = "{…}";
const [MOST_MEMBERS, MOST_VALUES, DEEPEST, LONGEST] = [100, 400, 5, 2000];

const isObject = (value) => typeof value === "object" && value !== null;

function isPlain(value) {
  const prototype = isObject(value) && !types.isProxy(value) && Object.getPrototypeOf(value);
  return prototype === null || (Boolean(prototype) && Object.getPrototypeOf(prototype) === null);
}

function cut(text) {
  if (text.length <= LONGEST) return text;
  return `${text.slice(0, LONGEST)}… ${createHash("sha256").update(text).digest("hex").slice(0, 8)}`;
}

function quoted(text) {
  const json = stringify(text);
  return text.includes('"') && !text.includes("'") ? `'${json.slice(1, -1).replaceAll('\\"', '"')}'` : json;
}

/** The text of a value that has no members. Null for any other. */
function scalar(value) {
  if (typeof value === "string") return quoted(value);
  // The order of a calculation shows in the last digits.
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(12)));
  if (typeof value === "function") return "<function>";
  if (!isObject(value)) return String(value);
  if (types.isDate(value)) return `Date(${stringify(value)})`;
  // A pattern is code, like a function. What it does shows in the calls that a test makes on it.
  if (types.isRegExp(value)) return "<pattern>";
  if (types.isUint8Array(value)) return `Buffer(${stringify(Buffer.from(value).toString("latin1"))})`;
  return types.isPromise(value) || types.isProxy(value) ? "<object>" : null;
}

const getters = new WeakMap();

function gettersOf(prototype) {
  if (!prototype || !Object.getPrototypeOf(prototype)) return [];
  if (!getters.has(prototype)) {
    const own = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, one]) => one.get);
    getters.set(prototype, [...own.map(([name]) => name), ...gettersOf(Object.getPrototypeOf(prototype))]);
  }
  return getters.get(prototype);
}

function ownText(value) {
  const { toString } = value;
  const isOwn = typeof toString === "function" && (types.isNativeError(value) || !/\[native code]/.test(toString));
  return isOwn ? String(value) : null;
}

/** Of an instance it reads what tests can see: its text, and the public properties that are among `names`. */
class Reader {
  constructor(names) {
    this.names = names;
    this.left = MOST_VALUES;
  }

  parts(value, path = "", depth = 0, found = {}) {
    const members = this.members(value, depth);
    found[path] = members ? WHOLE : cut(this.text(value, depth));
    for (const [name, member, inner] of members || []) this.parts(member, path + name, inner, found);
    return found;
  }

  text(value, depth = 0) {
    const text = scalar(value);
    this.left--;
    if (text !== null) return text;
    if (depth > DEEPEST || this.left < 0) return "…";
    const members = this.members(value, depth);
    if (members) {
      const texts = members.map(([name, one, inner]) => `${name.replace(/^[[.]|]$/g, "")}: ${this.text(one, inner)}`);
      return `{${texts.sort().join(", ")}}`;
    }
    if (!isList(value)) return ownText(value) || "<object>";
    const all = Array.from(value);
    const texts = all.slice(0, MOST_MEMBERS).map((one) => this.text(one, depth + 1));
    return `[${texts.join(", ")}${all.length > MOST_MEMBERS ? `, … ${all.length}` : ""}]`;
  }

  /** Each with its name and its depth. Null for a value that is not made of named parts. */
  members(value, depth) {
    if (depth >= DEEPEST || this.left < 0 || scalar(value) !== null || isList(value)) return null;
    this.left--;
    const isKeyed = types.isMap(value) || /^(Headers|URLSearchParams|FormData)$/.test(value[Symbol.toStringTag]);
    if (isKeyed || isPlain(value)) {
      const pairs = (isKeyed ? [...value] : Object.entries(value)).slice(0, MOST_MEMBERS);
      const kept = pairs.filter(([key, one]) => one !== undefined && typeof one !== "function" && !/^_/.test(key));
      return kept.map(([key, one]) => [`[${this.text(key, depth + 1)}]`, one, depth + 1]);
    }
    const found = [];
    for (const name of new Set([...Object.keys(value), ...gettersOf(Object.getPrototypeOf(value))])) {
      if (!this.names.has(name) || name.startsWith("_") || name === "stack") continue;
      try {
        const member = value[name];
        if (typeof member !== "function") found.push([`.${name}`, member, depth + 3]);
      } catch {
        // A getter that throws shows nothing.
      }
    }
    const text = found.length && ownText(value);
    return found.length ? [...found, ...(text ? [[".toString()", text, depth]] : [])] : null;
  }
}

const isList = (value) => Array.isArray(value) || types.isSet(value) || types.isTypedArray(value);

/** The kind of result: those that callers tell apart at a glance, and all others. */
function ending(value) {
  if (value === undefined || value === null) return "nothing";
  return typeof value === "boolean" ? String(value) : "value";
}

/** An argument as a person would type it. */
function shown(value, depth = 0) {
  const text = typeof value === "number" ? String(value) : scalar(value);
  if (text !== null) return text;
  if (depth >= DEEPEST) return "…";
  if (Array.isArray(value)) return `[${value.slice(0, MOST_MEMBERS).map((one) => shown(one, depth + 1)).join(", ")}]`;
  if (!isPlain(value)) return `<${value.constructor?.name || "object"}>`;
  const name = (key) => (/^[\w$]+$/.test(key) ? key : stringify(key));
  return `{${Object.keys(value).slice(0, MOST_MEMBERS).map((key) => `${name(key)}: ${shown(value[key], depth + 1)}`).join(", ")}}`;
}

const isData = (value, depth) =>
  depth < DEEPEST && (Array.isArray(value) || isPlain(value)) && Object.keys(value).length <= MOST_MEMBERS;

function mapped(value, change) {
  if (Array.isArray(value)) return value.map(change);
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, change(one)]));
}

function encode(value, depth = 0) {
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (typeof value === "string" && value.length <= LONGEST) return value;
  if (Buffer.isBuffer(value) && value.length <= LONGEST) return { bytes: value.toString("latin1") };
  if (types.isDate(value)) return { time: 0 };
  if (!isData(value, depth)) return { other: 0 };
  const members = mapped(value, (one) => encode(one, depth + 1));
  return Array.isArray(value) ? members : { map: members };
}

/** A time is given in seconds from the one that it replaces. */
function decode(data, was) {
  if (!isObject(data)) return data;
  if (Array.isArray(data) || data.map) return mapped(Array.isArray(data) ? data : data.map, (one) => decode(one));
  return "bytes" in data ? Buffer.from(data.bytes, "latin1") : new Date(was.getTime() + data.time * 1000);
}

/** A copy of `value` in which the member at `path` is set, dropped or repeated, or has its members reversed. */
function edited(value, [key, ...rest], action, data) {
  const copy = Array.isArray(value) ? [...value] : { ...value };
  if (rest.length) copy[key] = edited(copy[key], rest, action, data);
  else if (action === "set") copy[key] = decode(data, copy[key]);
  else if (action === "repeat") copy.push(copy[key]);
  else if (action === "reverse") copy[key] = [...copy[key]].reverse();
  else if (Array.isArray(copy)) copy.splice(key, 1);
  else delete copy[key];
  return copy;
}

/** With the string `now` wherever it has `was`. It is the same object if it has none. */
function swapped(value, was, now, depth = 0) {
  if (!isData(value, depth)) return value === was ? now : value;
  const copy = mapped(value, (one) => swapped(one, was, now, depth + 1));
  return Object.keys(copy).every((key) => Object.is(copy[key], value[key])) ? value : copy;
}

/** Its arrays and plain objects are new, and all else in it is shared. */
const copied = (value, depth = 0) => (isData(value, depth) ? mapped(value, (one) => copied(one, depth + 1)) : value);

function differs(value, copy, depth = 0) {
  if (Object.is(value, copy)) return false;
  if (!isData(value, depth) || !isData(copy, depth)) return true;
  const keys = Object.keys(value);
  return keys.length !== Object.keys(copy).length || keys.some((key) => differs(value[key], copy[key], depth + 1));
}

return { Reader, copied, cut, differs, edited, encode, ending, isData, shown, swapped };
