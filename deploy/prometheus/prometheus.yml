global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One job for each site, with every node of that site as a target. Its name must start "hamsift".
  - job_name: hamsift
    static_configs:
      - targets: ["127.0.0.1:9925"]
