# From the top of the repository: docker build -f deploy/container/Dockerfile -t hamsift .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY daemon daemon
COPY filters filters
COPY config config
COPY deploy deploy
RUN python -m venv /opt/hamsift \
    && /opt/hamsift/bin/pip install --no-cache-dir -c constraints.txt '.[postgresql]'

FROM python:3.11-slim
RUN useradd --uid 10025 --user-group --home-dir /var/lib/hamsift --no-create-home hamsift \
    && install -d -o hamsift -g hamsift -m 0700 /var/lib/hamsift
COPY --from=build /opt/hamsift /opt/hamsift
# A published port does not reach the container's loopback. Mail is still refused from any
# address that smtp.allowed_networks does not name.
ENV PATH=/opt/hamsift/bin:$PATH \
    HAMSIFT_DATA_DIR=/var/lib/hamsift \
    HAMSIFT_SMTP__LISTEN=0.0.0.0:10025 \
    HAMSIFT_HTTP__LISTEN=0.0.0.0:9925
# By number, so that Kubernetes can tell that it is not root.
USER 10025:10025
VOLUME /var/lib/hamsift
EXPOSE 9925 10025
HEALTHCHECK --start-period=1m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9925); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["hamsift"]
CMD ["serve"]
