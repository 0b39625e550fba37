# Tests and packs the program on each system. It publishes nothing: the packages are kept as the run's artifacts.
name: build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Format and lint
        run: |
          cargo fmt --check
          cargo clippy --locked --all-targets -- -D warnings
      - name: Test
        run: cargo test --locked --no-fail-fast
      - name: Build the archive and the wheel
        # A failed test does not hide whether the packages work.
        if: ${{ !cancelled() }}
        run: python packaging/release.py
      - name: Install the wheel and try it
        if: ${{ !cancelled() }}
        run: python packaging/try_wheel.py target/dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: agent-team-${{ matrix.system }}
          path: target/dist/
          if-no-files-found: error
