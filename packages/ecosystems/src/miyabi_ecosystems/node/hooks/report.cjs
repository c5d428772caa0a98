// The report of one start of a runner, and the tests that it should run.
"use strict";
// Tests in this process may replace any of these.
const { openSync, readFileSync, writeSync } = require("fs");
const path = require("path");
const { stringify } = JSON;

const FOLDER = path.dirname(__dirname);
const RUN = JSON.parse(readFileSync(path.join(FOLDER, "run.json"), "utf8"));
const DIED = "The process ended during this test.";

/** Hides the hooks from whatever this process starts. */
function claim(env = process.env) {
  delete env.MIYABI_HOOKS;
  if (env.PATH) env.PATH = env.PATH.replace(`${FOLDER}/bin:`, "");
  const option = (name) => `--require ${stringify(`${__dirname}/${name}.cjs`)}`;
  const kept = !process.getBuiltinModule && (RUN.log || env.MIYABI_CALLS) ? option("builtins") : "";
  env.NODE_OPTIONS = (env.NODE_OPTIONS || "").replace(option("preload"), () => kept).trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

function fromRoot(file) {
  return path.relative(RUN.root, file.startsWith("file:") ? require("url").fileURLToPath(file) : file);
}

function describe(error) {
  const text = error && error.message !== undefined ? `${error.name || "Error"}: ${error.message}` : error;
  return typeof text === "string" ? text : require("util").inspect(text);
}

/** Removes flags from the command line. Those in `valued` take the number after them along. */
function dropFlags(flags, valued = /^$/) {
  const args = process.argv;
  for (let at = args.length - 1; at > 1; at--) {
    if (flags.test(args[at])) args.splice(at, valued.test(args[at]) && /^\d+$/.test(args[at + 1]) ? 2 : 1);
  }
}

/** The selected cases of one runner. A selector is a test's own title; a case without one needs its whole file. */
class Selection {
  constructor(cases) {
    this.files = new Set(cases.map((one) => one.file));
    this.wholeFiles = new Set(cases.filter((one) => !one.selector).map((one) => one.file));
    this.titles = new Set(cases.flatMap((one) => [one.selector, one.name]));
  }

  hasFile(file) {
    return this.files.has(null) || this.files.has(fromRoot(file));
  }

  hasTest(file, title) {
    return this.hasFile(file) && (this.titles.has(title) || this.wholeFiles.has(fromRoot(file)));
  }

  /** A regular expression for names that end in a selected title, or null if all tests must run. */
  pattern() {
    const escaped = [...this.titles].map((title) => (title || "").trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    const pattern = `(?:^|\\s)(?:${escaped.join("|")})\\s*$`;
    return this.wholeFiles.size || pattern.length > 50000 ? null : pattern;
  }
}

function selection(runner) {
  return RUN.only && new Selection(RUN.only.filter((one) => one.runner === runner));
}

class Report {
  /** Takes the next free number, unless it goes on with a `file` that another process started. */
  constructor(runner, file) {
    this.only = selection(runner);
    this.ids = this.failures = 0;
    this.finished = false;
    this.file = file;
    if (file) this.descriptor = openSync(file, "a");
    for (let number = 1; this.descriptor === undefined; number++) {
      this.file = path.join(FOLDER, "reports", String(number).padStart(6, "0"));
      try {
        this.descriptor = openSync(this.file, "ax");
        this.write(runner);
      } catch (error) {
        if (error.code !== "EEXIST") throw error;
      }
    }
  }

  write(line) {
    writeSync(this.descriptor, `${line}\n`);
  }

  /** Passing the returned `id` again replaces the record. */
  test(file, titles, status, { error, id = this.ids++, selector = titles[titles.length - 1] } = {}) {
    // Runners call the tests that a selection left out skipped.
    if (status === "skipped" && this.only && !this.only.hasTest(file, selector)) return id;
    const from = fromRoot(file);
    const name = titles[titles.length - 1];
    this.record({ id, key: [from, ...titles].join(" > "), name, file: from, selector, status }, error);
    return id;
  }

  wholeFile(file, status, { error, loaded = false } = {}) {
    const from = fromRoot(file);
    const flags = { whole_file: true, not_loaded: !loaded };
    this.record({ id: this.ids++, key: from, name: from, file: from, status, ...flags }, error);
  }

  record(fields, error) {
    if (fields.status === "failed" && error !== DIED) this.failures++;
    const message = error === undefined ? null : describe(error).slice(0, 1000);
    // Half of a surrogate pair is no valid text.
    const whole = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
    this.write(stringify({ ...fields, message }, whole));
  }

  /** A test that failed, or was left out, may be the one that closes a server. The process would then never end. */
  get mayHang() {
    return this.finished && (this.failures > 0 || Boolean(this.only));
  }

  /** Makes the process exit 0, and returns true, if a test failed, or if it had no selected test to run. */
  finish() {
    if (this.finished) return false;
    this.finished = true;
    this.write('{"finished": true}');
    const forgiven = this.failures > 0 || (this.only && !this.ids);
    if (forgiven) exitZero();
    return forgiven;
  }
}

function exitZero() {
  const { emit, reallyExit } = process;
  process.reallyExit = () => reallyExit.call(process, 0);
  process.emit = function (event, ...args) {
    const heard = emit.call(this, event, ...args);
    if (event === "exit") process.exitCode = 0;
    return heard;
  };
}

module.exports = { DIED, RUN, Report, claim, describe, dropFlags, fromRoot, selection };
