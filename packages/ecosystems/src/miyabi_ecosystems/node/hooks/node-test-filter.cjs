// Node starts one process for each test file that it finds. Those with no selected test end here.
"use strict";
const { selection } = require("./report.cjs");

if (process.env.NODE_TEST_CONTEXT && process.env.MIYABI_NODE_TEST) {
  // A test's own child processes inherit this preload.
  delete process.env.MIYABI_NODE_TEST;
  if (!selection("node:test").hasFile(process.argv[1])) process.exit(0);
}
