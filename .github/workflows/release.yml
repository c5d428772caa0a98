name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  release:
    needs: check
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "uv==$(sed -n 's/^UV_VERSION=//p' .ci/run)"
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(uv version --short)"
      - run: uv build --all-packages
      - run: gh release create "$GITHUB_REF_NAME" dist/*.whl dist/*.tar.gz --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
