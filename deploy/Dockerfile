# From the repository's root:  docker build -f deploy/Dockerfile -t tickwatch .
FROM rust:1.94-bookworm AS build
WORKDIR /build
COPY . .
RUN cargo build --release --locked && mkdir /data

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /build/target/release/tickwatch /usr/local/bin/
COPY --from=build --chown=10001:10001 /data /var/lib/tickwatch
COPY deploy/config/ /etc/tickwatch/
ENV TICKWATCH_CONFIG=/etc/tickwatch/tickwatch.yaml
USER 10001:10001
WORKDIR /var/lib/tickwatch
VOLUME /var/lib/tickwatch
EXPOSE 9630
ENTRYPOINT ["tickwatch"]
CMD ["serve"]
