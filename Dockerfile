FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo install --locked --path crates/cli --root /installed

FROM debian:bookworm-slim
COPY --from=build /installed/bin/plansight /usr/local/bin/plansight
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["plansight"]
CMD ["serve", "--config", "/etc/plansight/plansight.toml", "--listen", "0.0.0.0:8443"]
