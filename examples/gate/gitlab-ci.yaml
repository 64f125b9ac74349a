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
    - helm template "$RELEASE" "$CHART" -n "$NAMESPACE" > new.yaml
  artifacts:
    paths: [new.yaml]
    access: none # it may hold Secrets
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
    - stowplan simulate --cluster "$CLUSTER" --max-age 2h -n "$NAMESPACE" -f new.yaml -o junit > stowplan.xml
  artifacts:
    when: always
    reports:
      junit: stowplan.xml
