FROM python:3.14-slim AS build
WORKDIR /source
ENV PIP_ONLY_BINARY=:all:
COPY .python-version pyproject.toml constraints.txt README.md ./
COPY toolchain toolchain
COPY stan stan
COPY service service
# The cache holds Stan's toolchain, so that a change to the Python code compiles nothing.
RUN --mount=type=cache,target=/root/.cache \
    python -m venv /opt/goldless \
    && /opt/goldless/bin/pip wheel --no-deps --wheel-dir dist . \
    && /opt/goldless/bin/pip install --constraint constraints.txt "$(echo dist/*.whl)[postgres,redis]"

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --home-dir /data goldless \
    && install --directory --owner goldless --group goldless --mode 700 /data
COPY --from=build /opt/goldless /opt/goldless
ENV PATH=/opt/goldless/bin:$PATH \
    GOLDLESS_DATA_DIR=/data \
    GOLDLESS_HOST=0.0.0.0 \
    GOLDLESS_PORT=8000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD python -c "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', $GOLDLESS_PORT); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"
ENTRYPOINT ["goldless"]
CMD ["serve"]
