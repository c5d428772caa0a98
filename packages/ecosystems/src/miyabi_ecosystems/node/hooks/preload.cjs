// Runs at the start of every Node process, and loads the hook of the runner that it is, if any.
"use strict";
const fs = require("fs");
const path = require("path");
require("./builtins.cjs");

// A hook, and the scripts that it is for. The first group is the package's folder.
const HOOKS = [
  ["ava", /^(.*\/ava)\/entrypoints\/cli\.m?js$/],
  ["coverage", /^(.*\/(?:c8|nyc))\/bin\/(?:c8|nyc)\.js$/],
  ["jest", /^(.*\/(?:jest|jest-cli|react-scripts))\/(?:bin\/jest|scripts\/test)\.js$/],
  ["linters", /^(.*\/(?:prettier|eslint|(?:semi|ts-)?standard|xo|oxlint|biome))\/(?:bin\/[\w.-]+|bin-prettier\.js|(?:dist\/)?cli\.js)$/],
  ["mocha", /^(.*\/mocha[^/]*)\/(?:bin\/_?mocha(?:\.c?js)?|lib\/cli(?:\/cli\.c?js)?)$/],
  ["tap", /^(.*\/tap)\/(?:dist\/esm\/run\.mjs|bin\/run\.js)$/],
  ["vitest", /^(.*\/vitest[^/]*)\/vitest\.mjs$/],
];

function realPath(file) {
  try {
    return fs.realpathSync(file);
  } catch {
    return file;
  }
}

function importsNodeTest(script) {
  if (script.includes("/node_modules/") || !/\.[cm]?[jt]sx?$/.test(script) || !fs.existsSync(script)) return false;
  return /(from|require\()\s*["']node:test["']/.test(fs.readFileSync(script, "utf8"));
}

function attach() {
  if (process.execArgv.includes("--test")) return require("./node-test.cjs").attach();
  const script = realPath(process.argv[1] || "");
  if (script.includes("/.node-spawn-wrap-")) {
    // nyc before 15 starts every script through one of its own, which then sets the real command line.
    const Module = require("module");
    const { runMain } = Module;
    Module.runMain = (...args) => {
      if (/\/\.node-spawn-wrap-|\/nyc\/bin\/wrap\.js$/.test(realPath(process.argv[1]))) return runMain(...args);
      Module.runMain = runMain;
      tryToAttach();
      return Module.runMain(...args);
    };
    return;
  }
  for (const [name, pattern] of HOOKS) {
    const match = pattern.exec(script);
    if (match) return require(`./${name}.cjs`).attach(match[1]);
  }
  if (importsNodeTest(script)) require("./node-test.cjs").attach(script);
}

function tryToAttach() {
  try {
    attach();
  } catch (error) {
    console.error(`miyabi: no results per test: ${error}`);
  }
}

if (process.env.MIYABI_HOOKS === path.dirname(__dirname) && require("worker_threads").isMainThread) tryToAttach();
