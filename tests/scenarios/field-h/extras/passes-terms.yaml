apiVersion: v1
kind: ConfigMap
metadata:
  name: passes-terms-b4g8t6d952
data:
  terms.json: |
    {"visit_minutes": 150}
