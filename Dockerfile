# The image holds the Debian package, made by the same script as anywhere else.
FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/install-deps scripts/
RUN scripts/install-deps build package
COPY . .
RUN scripts/package

FROM debian:12-slim
COPY --from=build /src/build/release/ethidx_*.deb /tmp/
# With the client named, apt leaves the PostgreSQL server out. The user is made first so that its id is fixed.
RUN useradd --uid 8547 --user-group --home-dir /var/lib/ethidx --shell /usr/sbin/nologin ethidx \
 && install --directory --owner=ethidx --group=ethidx /var/lib/ethidx /var/log/ethidx \
 && apt-get update \
 && apt-get install --yes --no-install-recommends curl postgresql-client /tmp/ethidx_*.deb \
 && rm -r /tmp/ethidx_*.deb /var/lib/apt/lists/*
USER 8547:8547
WORKDIR /var/lib/ethidx
ENV ETHIDX_STARTUP_WAIT=120
EXPOSE 8547
HEALTHCHECK --interval=30s --timeout=5s --start-period=2m \
  CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8547/healthz"]
ENTRYPOINT ["ethidx"]
CMD ["--help"]
