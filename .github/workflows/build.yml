name: Build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: linux-arm64 }
          - { runner: windows-2025, target: win32-x64 }
          - { runner: windows-11-arm, target: win32-arm64 }
          - { runner: macos-15-intel, target: darwin-x64 }
          - { runner: macos-15, target: darwin-arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 26, cache: npm }
      - run: npm ci
      - run: npm run check
      - run: npm test
      - run: npm run package
      - name: Test the package in desktop VS Code
        run: ${{ runner.os == 'Linux' && 'xvfb-run -a ' || '' }}npm run test:editor
        env:
          INSTINCT_VSIX: packages/instinct-${{ matrix.target }}.vsix
      - uses: actions/upload-artifact@v7
        with:
          name: instinct-${{ matrix.target }}
          path: packages/*.vsix
