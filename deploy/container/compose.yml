# hamsift with a broker, alerts and a dashboard, reachable from this machine only.
# Set RABBITMQ_PASSWORD and GRAFANA_PASSWORD first; the manual's page on running hamsift has the commands.
name: hamsift

services:
  hamsift:
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    environment:
      HAMSIFT_AMQP__URL: amqp://hamsift:${RABBITMQ_PASSWORD:?letters and digits}@rabbitmq/
      # Connections to a published port come from the gateway of Docker's private network.
      HAMSIFT_SMTP__ALLOWED_NETWORKS: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
      # Without HAMSIFT_SMTP__NEXT_HOP, mail goes to a Maildir in the volume.
    ports:
      - 127.0.0.1:10025:10025
      - 127.0.0.1:9925:9925
    volumes:
      - hamsift:/var/lib/hamsift
    depends_on: [rabbitmq]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than limits.drain_seconds.
    stop_grace_period: 45s
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:3.13
    # The broker files its queues under its host name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: hamsift
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?letters and digits}
    ports:
      - 127.0.0.1:5672:5672
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?for the user admin}
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/hamsift.yml:ro
      - ../grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/hamsift.yml:ro
      - ../grafana/dashboard.json:/var/lib/grafana/dashboards/hamsift.json:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  hamsift:
  rabbitmq:
  prometheus:
  grafana:
