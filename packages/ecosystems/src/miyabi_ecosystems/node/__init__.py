"""JavaScript and TypeScript."""

from miyabi_ecosystems.ecosystem import ANY_LINE, Ecosystem, Paths, Signs

_SCRIPT = "{js,jsx,ts,tsx,[cm][jt]s}"

ECOSYSTEM = Ecosystem(
    name="node",
    endings=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    runners=("ava", "jest", "mocha", "node:test", "tap", "vitest"),
    paths=Paths(
        tests=f"test[_-]*.{_SCRIPT} test{{,s}}.{{js,ts,[cm][jt]s}} *[._-]{{test,spec,cy}}{{,-d}}.{_SCRIPT}",
        collected=f"**/{{test,__tests__}}/*.{_SCRIPT}",
        test_support="__{tests,mocks,fixtures}__/ /spec/**/*.js",
        test_set_up="setup{,Tests,-tests,_tests}.* *[.-]setup.*",
        type_tests="*[._-]{test,spec}-d.{ts,tsx,[cm]ts} test-d/ *.tst.{ts,tsx}",
        runner_settings="{jest,vitest,ava,karma,playwright}.{config,setup,workspace,conf}.* .mocharc{,.*} .taprc",
        check_settings="""
            .npmrc .yarnrc{,.yml} bunfig.toml node.config.json {vite,eslint}.config.* tsconfig.json
            .{eslintrc,nycrc,c8rc}{,.*} .eslintignore biome.json{,c}
        """,
        shadows="/node_modules/",
        tooling="*.min.js *.config.{js,ts,[cm][jt]s}",
        lockfiles="""
            {yarn,bun,deno}.lock bun.lockb package-lock.json npm-shrinkwrap.json pnpm-lock.yaml
            .pnp.{cjs,js,loader.mjs,data.json} **/.yarn/cache/*.zip
        """,
        manifests="package.json pnpm-workspace.yaml .npmrc .yarnrc{,.yml} .nvmrc **/patches/*.patch",
        installed="node_modules .yarn .pnp.* .husky",
        tool_caches=".cache .vite",
        other_code="*.{coffee,vue,svelte,astro}",
    ),
    signs=Signs(
        under_test="NODE_TEST_CONTEXT JEST_WORKER_ID",
        reporting="test-reporter-destination",
        exemptions="eslint-disable @ts-nocheck",
        suppressions="@ts-ignore @ts-expect-error @ts-nocheck $FlowFixMe $FlowIgnore",
        type_assertions="""
            expectTypeOf assertType expectType expectError expectAssignable expectNotType expectNotAssignable
            @ts-expect-error
        """,
        mocks="spyOn stub mock",
        frameworks="assert expect",
    ),
    caches={
        "npm_config_cache": "npm",
        "PNPM_HOME": "pnpm",
        "COREPACK_HOME": "corepack",
        "YARN_GLOBAL_FOLDER": "yarn",
        "BUN_INSTALL_CACHE_DIR": "bun",
        "MIYABI_JEST_CACHE": "jest",
    },
    hosts="registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io",
    sources={
        ".npmrc .yarnrc .yarnrc.yml bunfig.toml": ANY_LINE,
        "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml": r"\b(resolved|resolution)\b",
        "package.json": r'^\s*"(?!(?:url|repository|homepage|bugs)")[^"]+": *"(github:|git\+)',
    },
)
