apiVersion: v1
kind: ConfigMap
metadata: {name: bookings-ini}
data:
  bookings.ini: |
    [database]
    host = patientdb
    port = 5432
    user = clinic
    name = appointments_staging

    [slots]
    minutes = 20
