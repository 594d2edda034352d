# A campaign on each target, in four shards. docs/guides/nightly.md explains it.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard searches
        default: 30m

permissions:
  actions: read
  contents: read

# Each night starts from what the last one has left.
concurrency: nightly

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        target: [cpu, cuda-sim, inductor]
        shard: [1, 2, 3, 4]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - &cache
        uses: actions/cache@v4
        with:
          path: ~/.cache/strain/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - &recall
        name: Fetch the last night's campaign
        env:
          GH_TOKEN: ${{ github.token }}
        run: scripts/fetch_artifact "campaign-$TARGET" last-night
      - name: Fuzz
        env:
          SHARD: ${{ matrix.shard }}
          TIME: ${{ inputs.time || '30m' }}
        # Status 1 is a finding, which the merge reports.
        run: |
          mv last-night shard
          ./strain fuzz --target "$TARGET" --time "$TIME" --seed "$GITHUB_RUN_NUMBER" \
            --shard "$SHARD/4" --out shard || [ $? -eq 1 ]
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.target }}-${{ matrix.shard }}
          path: shard
          retention-days: 3
          overwrite: true

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        target: [cpu, cuda-sim, inductor]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - *cache
      - *recall
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ matrix.target }}-*
          path: shards
      - name: Merge, and fail on a new or returned finding
        run: |
          mv last-night campaign
          # Only tonight's merge may leave a summary.
          rm -f campaign/summary.md
          # A shard that died before its first graph hands on last night's campaign as it was.
          readarray -t folders < <(find shards -name campaign.json \
            -exec grep -qE "\"seed\": $GITHUB_RUN_NUMBER\b" {} \; -printf '%h\n' | sort)
          ./strain merge "${folders[@]}" --out campaign
      - name: Show tonight's summary
        if: ${{ !cancelled() }}
        env:
          SHARDS: ${{ needs.fuzz.result }}
        run: |
          {
            [ "$SHARDS" = success ] || echo "**A shard of tonight's run stopped early; see its log.**"
            cat campaign/summary.md || echo "Tonight's run on $TARGET has left no results."
          } >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() && hashFiles('campaign/campaign.json') }}
        uses: actions/upload-artifact@v4
        with:
          name: campaign-${{ matrix.target }}
          path: campaign
          retention-days: 90
          overwrite: true
