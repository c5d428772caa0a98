// ava 4 and later. It has no reporters to add, so this listens to the API behind its command line.
"use strict";
const Module = require("module");
const { pathToFileURL } = require("url");
const { RUN, Report, claim, dropFlags } = require("./report.cjs");

const CUT_SHORT = ["internal-error", "interrupt", "process-exit", "shared-worker-error", "timeout", "unhandled-rejection"];

function errorOf({ err = {} }) {
  const [detail] = err.formattedDetails || err.values || [];
  const thrown = err.originalError && (err.originalError.cause || err.originalError);
  if (thrown && thrown.message && thrown.name !== "AssertionError") return thrown;
  return err.message ? err : detail ? `${detail.label} ${detail.formatted}` : "";
}

/** Returns a function that records the files' tests and tells whether ava got through them. */
function listen(report, status) {
  const files = new Map();
  let cutShort = false;
  status.on("stateChange", (event) => {
    const { type, testFile, title } = event;
    cutShort ||= CUT_SHORT.includes(type);
    if (!testFile) return;
    if (!files.has(testFile)) files.set(testFile, { tests: new Map() });
    const file = files.get(testFile);
    if (type === "selected-test") file.tests.set(title, event.skip || event.todo ? { status: "skipped" } : null);
    if (type === "test-passed") file.tests.set(title, { status: event.knownFailing ? "skipped" : "passed" });
    if (type === "test-failed") file.tests.set(title, { status: "failed", error: errorOf(event) });
    if (type === "hook-failed" || type === "uncaught-exception") file.error ??= errorOf(event);
    if (type === "uncaught-exception" && file.tests.size) cutShort = true;
  });
  return () => {
    for (const [name, { tests, error }] of files) {
      const before = report.failures;
      for (const [title, result] of tests) {
        // With no result, it was under way or still to come when its file ended.
        report.test(name, [title], result ? result.status : "failed", result || { error: error ?? "It never ended." });
      }
      if (error !== undefined && report.failures === before) {
        report.wholeFile(name, "failed", { error, loaded: tests.size > 0 });
      }
    }
    return !cutShort;
  };
}

function hook({ prototype }) {
  const { run } = prototype;
  prototype.run = async function (...args) {
    prototype.run = run;
    const report = new Report("ava");
    const { only } = report;
    Object.assign(this.options, { failFast: false, updateSnapshots: false });
    // Probes cannot tell apart tests that run at once.
    if (RUN.log) this.options.serial = true;
    const titles = only && only.pattern() ? [...only.titles] : [];
    if (titles.length && !titles.some((title) => title.startsWith("!"))) this.options.match = titles;
    let record;
    this.on("run", ({ files, status }) => {
      if (only) files.splice(0, Infinity, ...files.filter((file) => only.hasFile(file)));
      record = listen(report, status);
    });
    const status = await run.apply(this, args);
    // The last events are still on their way to listeners.
    await new Promise(setImmediate);
    if (record && record()) report.finish();
    return status;
  };
}

exports.attach = (folder) => {
  claim();
  dropFlags(/^(-w|-u|--watch|--update-snapshots|--fail-fast)$/);
  // The API is an ES module, so ava has to wait until it is loaded.
  const { runMain } = Module;
  Module.runMain = (...args) => {
    import(pathToFileURL(`${folder}/lib/api.js`))
      .then((api) => hook(api.default))
      .catch((error) => console.error(`miyabi: no results per test: ${error}`))
      .then(() => runMain(...args));
  };
};
