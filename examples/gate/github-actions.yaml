# Copy to .github/workflows/stowplan.yaml. It needs the variables STOWPLAN_SERVER and STOWPLAN_PACKAGE (the URL of
# Stowplan's wheel, or git+ its repository's), and the secret STOWPLAN_TOKEN, a viewer's.
name: Stowplan
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  fits:
    runs-on: ubuntu-latest
    env:
      CLUSTER: prod
      NAMESPACE: shop
      RELEASE: web
      CHART: chart
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Install
        env:
          STOWPLAN_PACKAGE: ${{ vars.STOWPLAN_PACKAGE }}
        run: pipx install "$STOWPLAN_PACKAGE"
      - name: Simulate
        shell: bash
        env:
          STOWPLAN_SERVER: ${{ vars.STOWPLAN_SERVER }}
          STOWPLAN_TOKEN: ${{ secrets.STOWPLAN_TOKEN }}
        run: |
          base=()
          if [ -d "old/$CHART" ]; then
            helm template "$RELEASE" "old/$CHART" -n "$NAMESPACE" > old.yaml
            base=(--base old.yaml)
          fi
          helm template "$RELEASE" "new/$CHART" -n "$NAMESPACE" |
            stowplan simulate --cluster "$CLUSTER" --max-age 2h -n "$NAMESPACE" "${base[@]}" -f - -o markdown > comment.md
      - name: Comment
        if: ${{ !cancelled() }}
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          [ -s comment.md ] || echo "### Stowplan could not answer. See the job's log." > comment.md
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$PULL_REQUEST" --body-file comment.md --edit-last --create-if-none
