# Copy this to .github/workflows/evaluate.yml in your repository, and fill in `env`.
name: Evaluate

on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  LVWB_REPOSITORY: your-org/lvwb # where your copy of lvwb is
  LVWB_REF: main # better, a commit
  BASELINE: HuggingFaceTB/SmolLM2-135M-Instruct # the model that you ship
  CANDIDATE: models/candidate.gguf # the model of the pull request
  DATA: eval/questions.csv
  LEAST_SCORE: 60%
  MARGIN: 3
  LVWB_HOME: .lvwb-home

defaults:
  run:
    shell: bash

jobs:
  evaluate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.LVWB_REPOSITORY }}
          ref: ${{ env.LVWB_REF }}
          path: .lvwb
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip # keeps the compiled llama.cpp
          cache-dependency-path: .lvwb/pyproject.toml

      - name: Install lvwb
        run: python -m pip install ./.lvwb
        env:
          # The cached build may later run on another kind of CPU.
          CMAKE_ARGS: -DGGML_NATIVE=OFF

      - name: Run the baseline
        run: lvwb run "$BASELINE" --name baseline --data "$DATA" --track answer --profile full

      - name: Run the candidate
        run: >-
          lvwb run "$CANDIDATE" --name candidate --data "$DATA" --track answer --profile full
          --fail-under "$LEAST_SCORE"

      - name: Compare them
        if: ${{ !cancelled() }}
        # `shell: bash` sets pipefail, so tee does not hide the exit code.
        run: >-
          lvwb compare baseline candidate --margin "$MARGIN" --fail-unless-as-good --md
          | tee comparison.md "$GITHUB_STEP_SUMMARY"

      - name: Comment on the pull request
        # A pull request from a fork has no right to comment.
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        run: |
          if [ -s comparison.md ]; then
            gh pr comment "$NUMBER" --body-file comparison.md
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
