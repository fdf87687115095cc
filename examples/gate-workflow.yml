# A GitHub Actions workflow that gates pull requests with gate.sh. Copy it to .github/workflows/,
# keep profpipe's source in tools/profpipe, and put in your own build and benchmark commands.
name: profile
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
          submodules: true
      - uses: actions/checkout@v4
        with:
          path: base
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Build profpipe and both sides
        run: |
          make -C new/tools/profpipe setup all
          echo "$PWD/new/tools/profpipe/build/bin" >>"$GITHUB_PATH"
          make -C base && make -C new
      - name: Gate
        run: new/tools/profpipe/examples/gate.sh profile base/benchmark new/benchmark
      - name: Show the result
        if: always()
        run: cat profile/diff.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: profile
          path: profile/diff.*
