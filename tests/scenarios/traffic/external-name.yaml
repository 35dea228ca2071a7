version: 1
name: external-name
description: A Service was turned into an alias of a name that does not exist
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: apply
recheck: 5s
culprits: [fines]
inject:
  - >-
    kubectl patch svc/fines --type=merge -p '{"spec": {"type": "ExternalName", "externalName": "fines.billing.svc.cluster.local", "selector": null, "clusterIP": null, "clusterIPs": null, "ipFamilies": null, "ipFamilyPolicy": null}}'
