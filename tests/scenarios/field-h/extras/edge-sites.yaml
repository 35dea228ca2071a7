apiVersion: v1
kind: ConfigMap
metadata:
  name: edge-sites
data:
  laundry.conf: |
    server {
      listen 8080;
      location = /healthz { return 200; }
      location /api/ {
        proxy_pass http://bookings/;
        client_max_body_size 8m
        proxy_connect_timeout 2s;
      }
    }
