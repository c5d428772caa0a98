// vitest loads a reporter through Vite, which cannot read CommonJS; vitest.cjs has left it here.
export default globalThis[Symbol.for("miyabi.vitest")];
