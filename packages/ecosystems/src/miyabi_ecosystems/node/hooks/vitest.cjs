// vitest 1 and later. It takes a reporter only from its command line or its settings.
"use strict";
const path = require("path");
const { Report, claim, dropFlags, selection } = require("./report.cjs");

const OTHER_COMMANDS = /^(bench|init|list|-h|--help|-v|--version|--merge-?[rR]eports.*)$/;

function recordTasks(report, file, parent, titles, inherited) {
  for (const task of parent.tasks || []) {
    const names = [...titles, task.name];
    const { state, errors = [] } = task.result || {};
    if (task.type === "suite") {
      const before = report.failures;
      recordTasks(report, file, task, names, errors[0] || inherited);
      const unexplained = errors.length && report.failures === before;
      if (unexplained) report.test(file, names, "failed", { error: errors[0], selector: null });
    } else if (state === "fail") {
      report.test(file, names, "failed", { error: errors[0] });
    } else if (state === "pass") {
      report.test(file, names, task.fails ? "skipped" : "passed");
    } else {
      // vitest skips the tests after a failed `beforeAll`.
      const kept = inherited && (task.mode === "run" || state === "skip");
      report.test(file, names, kept ? "failed" : "skipped", { error: kept ? inherited : undefined });
    }
  }
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    this.report = new Report("vitest");
    const { only } = this.report;
    const { runFiles } = vitest;
    if (only && runFiles) {
      const wanted = (spec) => only.hasFile(spec.moduleId || spec[1]);
      vitest.runFiles = (specs, ...rest) => runFiles.call(vitest, specs.filter(wanted), ...rest);
    }
    process.on("exit", (code) => code || this.reported || this.report.finish());
  }

  onTestRunEnd(_, errors) {
    this.onFinished(_, errors);
  }

  onFinished(_, errors = []) {
    if (this.reported) return;
    this.reported = true;
    const { report } = this;
    const order = (file) => `${file.filepath} ${file.projectName}`;
    for (const file of this.vitest.state.getFiles().sort((a, b) => (order(a) < order(b) ? -1 : 1))) {
      const [error] = (file.result && file.result.errors) || [];
      const before = report.failures;
      recordTasks(report, file.filepath, file, [], error);
      if (error && report.failures === before) {
        report.wholeFile(file.filepath, "failed", { error, loaded: file.tasks.length > 0 });
      }
    }
    // An error outside any test is in no case, so only the exit code can tell of it.
    if (!errors.length) report.finish();
  }
}

exports.attach = () => {
  const args = process.argv;
  if (args.slice(2).some((arg) => OTHER_COMMANDS.test(arg))) return;
  claim();
  globalThis[Symbol.for("miyabi.vitest")] = Reporter;
  if (args[2] === "watch" || args[2] === "dev") args[2] = "run";
  dropFlags(/^(-w|-u|--(watch|update|bail|run|ui)(=.*)?)$/, /^--bail$/);
  const added = ["--run", "--bail=0", `--reporter=${path.join(__dirname, "vitest-reporter.mjs")}`];
  if (!args.some((arg) => arg.startsWith("--reporter"))) added.push("--reporter=default");
  const only = selection("vitest");
  if (only) {
    dropFlags(/^--(coverage(\.enabled)?|passWithNoTests|pass-with-no-tests)(=.*)?$/);
    added.push("--coverage.enabled=false", "--passWithNoTests");
    const filtered = args.some((arg) => /^(-t|--testNamePattern|--test-name-pattern)\b/.test(arg));
    if (only.pattern() && !filtered) added.push(`--testNamePattern=${only.pattern()}`);
  }
  args.splice(args.includes("--") ? args.indexOf("--") : args.length, 0, ...added);
};
