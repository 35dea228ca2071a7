apiVersion: v1
kind: ConfigMap
metadata:
  name: bookings-settings
data:
  db-host: washdb-staging
  db-name: postgres
