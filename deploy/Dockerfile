# From the root of the repository:
#
#   docker build -f deploy/Dockerfile -t rest2mcp .
#   docker run -p 8080:8080 -v "$PWD/server.toml:/etc/rest2mcp/server.toml:ro" --env-file secrets.env rest2mcp

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --bin rest2mcp

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/rest2mcp /usr/local/bin/rest2mcp
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/rest2mcp"]
CMD ["serve", "/etc/rest2mcp/server.toml", "--http", "0.0.0.0:8080"]
