# Debian and not Alpine: the CEL engine has no musl wheel.
FROM python:3.12-slim-bookworm AS build
RUN python -m venv /opt/stowplan
COPY . /src
RUN /opt/stowplan/bin/pip install --no-cache-dir "/src[collector]"

FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /data stowplan && install -d -o stowplan -m 0700 /data
COPY --from=build /opt/stowplan /opt/stowplan
ENV PATH=/opt/stowplan/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    STOWPLAN_DATA_DIR=/data \
    STOWPLAN_LOG_FORMAT=json \
    STOWPLAN_LOG_LEVEL=info
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
ENTRYPOINT ["stowplan"]
CMD ["serve", "--host", "0.0.0.0"]
