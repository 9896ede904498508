name: ci
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
  action:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - run: |
          make release
          target/release/loopproof mock --listen 127.0.0.1:9000 > /dev/null &
      - uses: ./
        with:
          url: http://127.0.0.1:9000
          model: gemini-3.8-flash
        env:
          LOOPPROOF_API_KEY: loopproof-mock-key
