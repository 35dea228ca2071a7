import functools
import json
import os
import random
import ssl
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from web import App, Refusal

app = App("guide")
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
TRUST = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")


@functools.lru_cache(maxsize=1)
def catalogues(_period):
    """The guide balances its own calls, so it asks the API server for the ready pods."""
    url = (
        f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
        f"/apis/discovery.k8s.io/v1/namespaces/{(ACCOUNT / 'namespace').read_text()}/endpointslices"
        f"?labelSelector=kubernetes.io/service-name%3D{os.environ['CATALOGUE_SERVICE']}"
    )
    request = Request(url, headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"})
    try:
        with urlopen(request, timeout=2, context=TRUST) as reply:
            slices = json.load(reply)["items"]
    except HTTPError as error:
        raise Refusal(503, f"discovery failed: {json.load(error)['message']}") from None
    return [
        f"{endpoint['addresses'][0]}:{each['ports'][0]['port']}"
        for each in slices
        for endpoint in each["endpoints"] or ()
        if endpoint["conditions"].get("ready")
    ]


@app.route("GET", "/tour")
def tour():
    if os.environ["MAINTENANCE_MODE"] == "true":
        raise Refusal(503, "closed for maintenance")
    if not (addresses := catalogues(time.time() // 3)):
        raise Refusal(503, "no catalogue is ready")
    with urlopen(f"http://{random.choice(addresses)}/exhibits", timeout=2) as reply:
        return {"stops": json.load(reply)["exhibits"]}
