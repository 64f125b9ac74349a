# Add to .gitlab-ci.yml. It needs the CI/CD variables STOWPLAN_SERVER, STOWPLAN_TOKEN (a viewer's, masked) and
# STOWPLAN_PACKAGE (the URL of Stowplan's wheel, or git+ its repository's).
render:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  image:
    name: alpine/helm
    entrypoint: [""]
  variables:
    NAMESPACE: shop
    RELEASE: web
    CHART: chart
  script:
    # What the chart made before this change. An object that only it has is taken as deleted.
    - git fetch --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - old=$(mktemp -d)
    - git archive FETCH_HEAD | tar -x -C "$old"
    - if [ -d "$old/$CHART" ]; then helm template "$RELEASE" "$old/$CHART" -n "$NAMESPACE" > old.yaml; fi
    - helm template "$RELEASE" "$CHART" -n "$NAMESPACE" > new.yaml
  artifacts:
    paths: [new.yaml, old.yaml]
    access: none # they may hold Secrets
    expire_in: 1 hour

stowplan:
  stage: test
  needs: [render]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  image: python:3.12
  variables:
    CLUSTER: prod
    NAMESPACE: shop
  before_script:
    - pip install "$STOWPLAN_PACKAGE"
  script:
    - if [ -s old.yaml ]; then base="--base old.yaml"; else base=""; fi
    - stowplan simulate --cluster "$CLUSTER" --max-age 2h -n "$NAMESPACE" $base -f new.yaml -o junit > stowplan.xml
  artifacts:
    when: always
    reports:
      junit: stowplan.xml
