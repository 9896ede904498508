name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: loopproof-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: make release
      - run: target/release/loopproof run --layer entry,protocol
      - run: |
          mkdir -p "$NAME/completions" dist
          cp target/release/loopproof LICENSE README.md "$NAME"
          for shell in bash zsh fish; do
            target/release/loopproof completions "$shell" > "$NAME/completions/loopproof.$shell"
          done
          tar -czf "dist/$NAME.tar.gz" "$NAME"
          cd dist && shasum -a 256 "$NAME.tar.gz" > "$NAME.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." ./loopproof-*
        env:
          GH_TOKEN: ${{ github.token }}
