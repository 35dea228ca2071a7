apiVersion: v1
kind: ConfigMap
metadata: {name: hbr-tariff-conf}
data:
  tariff.json: |
    {
      "store": {"host": "hbr-kv", "port": 6379},
      "preloadMegabytes": 2,
      "banner": "Summer timetable",
    }
