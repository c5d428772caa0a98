// For probes. Before Node 20.16, code in an ES module or a bundle has no other way to `fs`.
"use strict";
if (!process.getBuiltinModule) process._miyabiRequire = require;
