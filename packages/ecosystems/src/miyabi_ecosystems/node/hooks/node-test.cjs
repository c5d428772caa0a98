// node:test. Node has read its options before any preload runs, so it is started again with more of them.
"use strict";
const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { Report, claim } = require("./report.cjs");

const UNWANTED = /^--(watch|test-update-snapshots|test-bail)$/;
const COVERAGE = /^--(experimental-test-coverage$|test-coverage-(lines|branches|functions)=)/;

function reporterFlags() {
  const given = [...(process.env.NODE_OPTIONS || "").split(/\s+/), ...process.execArgv];
  const count = (flag) => given.filter((one) => one.split("=")[0] === flag).length;
  // Reporters and destinations pair up by position, and a lone reporter needs no destination.
  return [
    ...(count("--test-reporter") ? [] : ["--test-reporter=spec"]),
    ...(count("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${path.join(__dirname, "node-test-reporter.cjs")}`,
    "--test-reporter-destination=stdout",
  ];
}

/** `script` is a test file that was started without `--test`. */
exports.attach = (script) => {
  if (!process.allowedNodeEnvironmentFlags.has("--test-reporter")) return;
  claim();
  const report = new Report("node:test");
  const { only } = report;
  if (only && !(script ? only.hasFile(script) : only.files.size)) {
    report.finish();
    process.exit(0);
  }
  const flags = process.execArgv.filter((flag) => !UNWANTED.test(flag) && !(only && COVERAGE.test(flag)));
  const added = reporterFlags();
  // A replayed test may leave a server or a timer behind. A Node that has `getBuiltinModule` has this flag.
  if (process.env.MIYABI_CALLS && !script && process.getBuiltinModule) added.push("--test-force-exit");
  if (only?.pattern()) added.push(`--test-name-pattern=${only.pattern()}`);
  flags.unshift(`--require=${path.join(__dirname, "node-test-file.cjs")}`);
  const env = { ...process.env, MIYABI_NODE_TEST: JSON.stringify({ report: report.file, script }) };
  const args = [...flags, ...added, ...process.argv.slice(1)];
  const done = spawnSync(process.execPath, args, { stdio: "inherit", env });
  const lines = fs.readFileSync(report.file, "utf8");
  const forgiven = lines.includes('\n{"finished": true}') && lines.includes('"status":"failed"');
  if (done.signal) process.kill(process.pid, done.signal);
  process.exit(forgiven ? 0 : (done.status ?? 1));
};
