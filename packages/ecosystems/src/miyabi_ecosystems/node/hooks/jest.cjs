// jest 27 and later. Its settings are changed once it has read them, so the project's reporters stay.
"use strict";
const Module = require("module");
const { Report, claim, dropFlags } = require("./report.cjs");

const STATUS = { passed: "passed", failed: "failed" };
let report;

// Jest indents and colours an error, and heads a file's with a line of its own.
const plain = (text) => text.replace(/\x1b\[[\d;]*m/g, "").replace(/^\s*● Test suite failed to run\s*/, "");

class Reporter {
  onTestResult(_, { testFilePath: file, testResults, testExecError, failureMessage }) {
    for (const test of testResults) {
      const status = test.failing && test.status === "passed" ? "skipped" : STATUS[test.status] || "skipped";
      const error = test.failureMessages.length ? plain(test.failureMessages[0]) : undefined;
      report.test(file, [...test.ancestorTitles, test.title], status, { error });
    }
    if (!testExecError) return;
    const error = plain(testExecError.message || failureMessage || "");
    const workerDied = /child process exceptions|worker process .* was terminated|Call retries were exceeded/.test(error);
    this.cutShort ||= workerDied;
    report.wholeFile(file, "failed", { error, loaded: workerDied || testResults.length > 0 });
  }

  onRunComplete(_, results) {
    this.complete = !this.cutShort && !results.runExecError;
    if (this.complete) report.finish();
  }
}

/** Files are left out where jest puts them in order. */
function selectFiles(sequencerPath) {
  const exported = require(sequencerPath);
  const { prototype } = exported.default || exported;
  const { sort } = prototype;
  prototype.sort = function (tests) {
    const wanted = [...tests].filter((test) => report.only.hasFile(test.path));
    // With no test, jest calls no reporter.
    if (!wanted.length) report.finish();
    return sort.call(this, wanted);
  };
}

function adjust(config) {
  claim();
  report = new Report("jest");
  const reporters = [...(config.reporters || [["default", {}]]), [__filename, {}]];
  const adjusted = { ...config, reporters, bail: 0, watch: false, watchAll: false, updateSnapshot: "none" };
  if (report.only) {
    Object.assign(adjusted, { collectCoverage: false, coverageThreshold: undefined, passWithNoTests: true });
    adjusted.testNamePattern = report.only.pattern() || config.testNamePattern;
    try {
      selectFiles(config.testSequencer);
    } catch {
      // A sequencer that is an ES module: every file runs.
    }
  }
  // Jest reads this last, once its reporters and its teardown are through.
  Object.defineProperty(adjusted, "forceExit", { enumerable: true, get: () => config.forceExit || report.mayHang });
  process.on("exit", (code) => code || report.ids || report.finish());
  return Object.freeze(adjusted);
}

/** Its compiled files would otherwise go with the sandbox's temporary folder after every run. */
function cached(project) {
  const folder = process.env.MIYABI_JEST_CACHE;
  const isTemporary = project.cacheDirectory.startsWith(require("os").tmpdir());
  return folder && isTemporary ? Object.freeze({ ...project, cacheDirectory: folder }) : project;
}

module.exports = Reporter;
module.exports.attach = () => {
  dropFlags(/^--watch(All)?$/);
  if (process.argv.some((arg) => /^--(listTests|showConfig|clearCache)$/.test(arg))) return;
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const exported = load.call(this, request, ...rest);
    if (request !== "jest-config" || report) return exported;
    const readConfigs = async (...args) => {
      const read = await exported.readConfigs(...args);
      return report ? read : { ...read, globalConfig: adjust(read.globalConfig), configs: read.configs.map(cached) };
    };
    return Object.create(exported, { readConfigs: { value: readConfigs, enumerable: true } });
  };
};
