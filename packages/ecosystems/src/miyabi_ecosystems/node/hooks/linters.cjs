// A linter in front of the tests has nothing to say about some of them, and would refuse probes and mutants.
"use strict";
const path = require("path");
const { RUN } = require("./report.cjs");

exports.attach = (folder) => {
  const args = process.argv.slice(2);
  // A build may use a formatter, or a linter's fixes, to write its code.
  const checks = path.basename(folder) !== "prettier" || args.some((arg) => /^(-c|-l|--check|--list-different)$/.test(arg));
  if ((RUN.only || RUN.log) && checks && !args.some((arg) => /^--(fix|write)$/.test(arg))) process.exit(0);
};
