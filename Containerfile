# An image that holds only the static program, CA certificates and /tmp. The context is a folder
# with the tarballs of one release:
#
#     docker build -f Containerfile -t pprof-upload dist
FROM --platform=$BUILDPLATFORM debian:stable-slim AS files
RUN apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates
ARG TARGETARCH
COPY pprof-upload-*-linux-*.tar.gz /tarballs/
RUN arch=$(echo "$TARGETARCH" | sed 's/amd64/x86_64/; s/arm64/aarch64/') \
    && mkdir -p /image/usr \
    && tar -xf /tarballs/*-linux-"$arch".tar.gz -C /image/usr --strip-components=1 \
    && cp --parents /etc/ssl/certs/ca-certificates.crt /usr/share/doc/ca-certificates/copyright /image \
    && mkdir -m 1777 /image/tmp

FROM scratch
COPY --from=files /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/pprof-upload"]
