# From the top of the checkout: docker build -f deploy/Dockerfile -t sayso .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo install --locked --profile dist --path . --root /out

FROM debian:bookworm-slim
# Not pinned, since Debian withdraws a version once it has a security fix.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 sayso \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/sayso --shell /usr/sbin/nologin sayso \
    && install -d -o sayso -g sayso -m 0700 /var/lib/sayso
COPY --from=build /out/bin/sayso /usr/local/bin/sayso
COPY LICENSE /usr/share/doc/sayso/LICENSE

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/sayso
ENV SAYSO_CONFIG=/etc/sayso/sayso.toml
EXPOSE 8470
HEALTHCHECK --interval=10s --timeout=6s --start-period=1m \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8470/readyz"]
ENTRYPOINT ["sayso"]
CMD ["serve"]
