// mocha 2 and later. Its launcher may start a second process, so nothing is claimed until files load.
"use strict";
const fs = require("fs");
const path = require("path");
const { setTimeout } = require("timers");
const { DIED, Report, claim, dropFlags } = require("./report.cjs");

const GRACE_MS = 200;
const HAS_TESTS = /\b(it|test|specify|describe|suite)(\.\w+)?\s*\(/;
// Other files depend on one that has root hooks or sets globals.
const SETS_UP = /^(before|after|suiteSetup|setup|global(This)?\.|chai\.use)/m;

function needed(file, only) {
  if (only.hasFile(file)) return true;
  const source = fs.readFileSync(file, "utf8");
  return only.files.size > 0 && (SETS_UP.test(source) || !HAS_TESTS.test(source));
}

const suitesIn = (suite) => [suite, ...(suite.suites || []).flatMap(suitesIn)];
const titlesOf = (node) => (!node || node.root ? [] : [...titlesOf(node.parent), node.title]);
const fileOf = (node) => node && (node.file || fileOf(node.parent));

function listen(runner, report) {
  const ids = new Map();
  const ended = new Set();
  const seenFailing = new Set();
  let aborted = false;

  function record(test, status, error, selector) {
    const titles = test.titlePath ? test.titlePath() : titlesOf(test);
    ids.set(test, report.test(fileOf(test) || ".", titles, status, { error, id: ids.get(test), selector }));
  }
  function end(test, status, error, selector) {
    if (seenFailing.has(test)) return;
    if (status === "failed") seenFailing.add(test);
    ended.add(test);
    record(test, status, error, selector);
  }

  // A retry is a copy of the test, and takes over its record.
  let retried;
  runner.on("retry", (test) => (retried = ids.get(test)));
  runner.on("test", (test) => {
    const isRetry = test.currentRetry && test.currentRetry() > 0;
    if (isRetry && retried !== undefined) ids.set(test, retried);
    // Old versions announce no retry, and events from workers arrive when the test is long over.
    if (!runner.isParallelMode?.() && (!isRetry || ids.has(test)) && !(test.retries?.() > 0)) {
      record(test, "failed", DIED);
    }
  });
  runner.on("pass", (test) => end(test, "passed"));
  runner.on("pending", (test) => end(test, "skipped"));
  runner.on("fail", (test, error) => {
    if (test.type === "test") return end(test, "failed", error);
    if (test.type !== "hook") return (aborted = true);
    // A failed hook ends its suite: the tests that it kept from running have failed with it.
    const left = suitesIn(test.parent || {}).flatMap((suite) => suite.tests || []);
    const kept = left.filter((one) => !ended.has(one) && !ended.has(one.retriedTest?.()) && !one.state);
    for (const one of kept) end(one, one.pending ? "skipped" : "failed", error);
    if (!kept.some((one) => !one.pending)) end(test, "failed", error, null);
  });
  // First, since mocha's own listener may end the process.
  runner.prependListener("end", () => aborted || runner._abort || report.finish());
}

exports.attach = (folder) => {
  dropFlags(/^(-w|--watch)$/);
  const Mocha = require(["cjs", "js"].map((ending) => `${folder}/lib/mocha.${ending}`).find(fs.existsSync));
  const { prototype, Runner } = Mocha;
  const { loadFiles, loadFilesAsync, run } = prototype;
  let outermost, report;

  function isOurs(mocha) {
    if (!outermost) {
      claim();
      outermost = mocha;
      report = new Report("mocha");
      if (report.only) mocha.files = mocha.files.filter((file) => needed(file, report.only));
      mocha.options.bail = false;
    }
    return mocha === outermost;
  }

  // One file at a time, to go on after one that fails. Not if it failed inside a `describe`:
  // mocha would nest every later suite in that one.
  function* eachFile(mocha) {
    const { files } = mocha;
    for (const file of files) {
      const suites = mocha.suite.suites.length;
      mocha.files = [file];
      yield (error) => {
        report.wholeFile(path.resolve(file), "failed", { error });
        if (mocha.suite.suites.length > suites) throw error;
        console.error(error);
      };
    }
    mocha.files = files;
  }

  prototype.loadFiles = function (callback) {
    if (!isOurs(this) || callback) return loadFiles.call(this, callback);
    for (const failed of eachFile(this)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        failed(error);
      }
    }
  };
  if (loadFilesAsync) {
    prototype.loadFilesAsync = async function (...args) {
      if (!isOurs(this) || !this.files.length) return loadFilesAsync.apply(this, args);
      for (const failed of eachFile(this)) await loadFilesAsync.apply(this, args).catch(failed);
    };
  }
  prototype.run = function (done, ...rest) {
    if (!isOurs(this)) return run.call(this, done, ...rest);
    const leave = (...results) => {
      if (report.mayHang) setTimeout(() => process.exit(), GRACE_MS).unref();
      return done?.(...results);
    };
    const runner = run.call(this, leave, ...rest);
    // No test starts before the next turn of the event loop.
    listen(runner, report);
    return runner;
  };

  const start = Runner.prototype.run;
  Runner.prototype.run = function (...args) {
    if (outermost && this.suite === outermost.suite) {
      for (const suite of suitesIn(this.suite)) {
        suite._bail = false;
        const wanted = (test) => report.only.hasTest(fileOf(test) || ".", test.title);
        if (report.only) suite.tests = suite.tests.filter(wanted);
      }
      if (report.only && !report.only.files.size) report.finish();
    }
    return start.apply(this, args);
  };
};
