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
      - uses: actions/checkout@v7
        with:
          path: new
          submodules: true
          fetch-depth: 2
      # That is the pull request merged into its target, so its first parent is the base.
      # github.event.pull_request.base.sha can be older, and would blame others' commits.
      - id: base
        run: echo "sha=$(git -C new rev-parse HEAD^1)" >>"$GITHUB_OUTPUT"
      - uses: actions/checkout@v7
        with:
          path: base
          submodules: true
          ref: ${{ steps.base.outputs.sha }}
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
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: profile
          path: profile/diff.*
