// nyc and c8. A selected run cannot meet their thresholds, and has no use for their reports.
"use strict";
const path = require("path");
const { RUN } = require("./report.cjs");

async function nothing() {}

exports.attach = (folder) => {
  if (!RUN.only) return;
  if (path.basename(folder) === "nyc") {
    Object.assign(require(folder).prototype, { checkCoverage: nothing, report: nothing });
  } else {
    const command = (name) => require(path.join(folder, "lib", "commands", name));
    Object.assign(command("check-coverage.js"), { checkCoverages: nothing, handler: nothing });
    Object.assign(command("report.js"), { outputReport: nothing, handler: nothing });
  }
};
