// tap 16 and later. It starts a process for each file, and this reads the TAP that they print.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const path = require("path");
const { Report, claim, dropFlags, selection } = require("./report.cjs");

const POINT = /^( *)(not )?ok\b(?: \d+)?(?: - )?((?:\\.|[^\\#])*)(?:#\s*(\w*))?/;

/** The subtests in one file's output, and the assertions outside any subtest. */
function* testsIn(output) {
  const open = [];
  const failures = [];
  let yamlEnd;
  for (const line of output.split("\n")) {
    if (yamlEnd || /^ +---$/.test(line)) {
      yamlEnd = yamlEnd ? (line === yamlEnd ? null : yamlEnd) : line.replace("---", "...");
      continue;
    }
    const subtest = /^( *)# Subtest: (.*)/.exec(line);
    if (subtest) open.splice(subtest[1].length / 4, Infinity, subtest[2].replace(/\\(.)/g, "$1"));
    const point = POINT.exec(line);
    if (!point) continue;
    const depth = point[1].length / 4;
    const title = point[3].trim().replace(/\\(.)/g, "$1");
    const skipped = /^(skip|todo)/i.test(point[4] || "");
    const status = skipped ? "skipped" : point[2] ? "failed" : "passed";
    const endsSubtest = open.length > depth;
    if (status === "failed" && !endsSubtest) failures.push(title);
    if (endsSubtest || !depth || skipped) {
      const titles = endsSubtest ? open.slice(0, depth + 1) : [...open, title];
      yield { titles, status, error: status === "failed" ? `Error: ${failures[0] || title}` : undefined };
    }
    open.length = Math.min(open.length, depth);
    if (!depth) failures.length = 0;
  }
}

/** Tells whether the file got through its tests. */
function record(report, file, { stdout, stderr }, ok) {
  const before = report.failures;
  const tests = [...testsIn(stdout)];
  const thrown = /^\w*Error\b.*/m.exec(stderr);
  const loadFailed = !ok && !/^ *# Subtest/m.test(stdout) && (thrown || /^ +tapCaught:/m.test(stdout));
  if (loadFailed) {
    report.wholeFile(file, "failed", { error: thrown ? thrown[0] : (tests.find((test) => test.error) || {}).error });
    return true;
  }
  for (const { titles, status, error } of tests) {
    // TAP puts an error's type elsewhere.
    report.test(file, titles, status, { error: error && error.replace(/^(?=.* is not a (function|constructor))/, "Type") });
  }
  if (!ok && report.failures === before) report.wholeFile(file, "failed", { error: stderr, loaded: true });
  return /^1\.\.\d+/m.test(stdout) && !/^ *Bail out!/m.test(stdout);
}

exports.attach = () => {
  dropFlags(/^(-b|-w|--bail|--watch|--snapshot)$/);
  const only = selection("tap");
  Object.assign(process.env, { TAP_BAIL: "0", TAP_SNAPSHOT: "0" });
  if (only) Object.assign(process.env, { TAP_DISABLE_COVERAGE: "1", TAP_ALLOW_EMPTY_COVERAGE: "1", TAP_CHECK_COVERAGE: "0" });
  let report;
  let unfinished = 0;
  const { spawn } = childProcess;
  childProcess.spawn = function (command, args, options) {
    const isTest = Array.isArray(args) && options && options.env && options.env.TAP_CHILD_ID !== undefined;
    if (!isTest) return spawn.apply(this, arguments);
    // Only now, since tap 16 first starts itself again under nyc.
    claim(options.env);
    const paths = [command, ...args].map((arg) => path.resolve(options.cwd || ".", arg));
    const file = paths.reverse().find((one) => fs.existsSync(one));
    report ||= new Report("tap");
    if (only && !only.hasFile(file)) return spawn("/bin/sh", ["-c", "echo '1..0 # not selected'"], options);
    // Why a file failed to load is told only on its standard error.
    const inherits = Array.isArray(options.stdio) && [2, "inherit"].includes(options.stdio[2]);
    const stdio = inherits ? Object.assign([...options.stdio], { 2: "pipe" }) : options.stdio;
    const child = spawn(command, args, { ...options, stdio });
    if (inherits) child.stderr.on("data", (chunk) => process.stderr.write(chunk));
    const output = { stdout: "", stderr: "" };
    for (const name of Object.keys(output)) {
      // Not a listener, which would set the stream flowing before tap reads it.
      const stream = child[name] || {};
      const { emit } = stream;
      stream.emit = function (event, chunk) {
        if (event === "data") output[name] += chunk;
        return emit.apply(this, arguments);
      };
    }
    unfinished++;
    child.prependListener("close", (code) => record(report, file, output, code === 0) && unfinished--);
    return child;
  };
  require("module").syncBuiltinESMExports();
  const { emit } = process;
  process.emit = function (event, ...args) {
    const heard = emit.call(this, event, ...args);
    if (event === "exit" && report && !unfinished && report.finish()) process.exitCode = 0;
    return heard;
  };
};
