"""The certificates, tokens and kubeconfigs of one run of the lab."""

import base64
import secrets
from pathlib import Path

import trustme
import yaml

from stratus.lab import network
from stratus.lab.folder import Folder

CONTEXT = "stratus-lab"
ADMIN = "stratus-lab-admin"
COMPONENT = "system:lab-component"


def write(folder: Folder, port: int) -> None:
    authority = trustme.CA(organization_name=CONTEXT)
    authority.cert_pem.write_to_path(folder.node / "ca.crt")
    # The API server also shows this certificate to the kubelet, hence the group.
    certificate = authority.issue_cert(
        "127.0.0.1",
        network.NODE_IP,
        network.API_SERVICE_IP,
        "kubernetes",
        "kubernetes.default",
        "kubernetes.default.svc",
        "kubernetes.default.svc.cluster.local",
        common_name=COMPONENT,
        organization_name="system:masters",
    )
    certificate.cert_chain_pems[0].write_to_path(folder.node / "tls.crt")
    certificate.private_key_pem.write_to_path(folder.node / "tls.key")

    tokens = {user: secrets.token_hex(16) for user in (ADMIN, COMPONENT)}
    rows = (f"{token},{user},{user},system:masters\n" for user, token in tokens.items())
    (folder.node / "tokens.csv").write_text("".join(rows))
    cluster = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority-data": base64.b64encode(authority.cert_pem.bytes()).decode(),
    }
    write_kubeconfig(folder.kubeconfig, CONTEXT, cluster, tokens[ADMIN])
    write_kubeconfig(folder.node / "kubeconfig", CONTEXT, cluster, tokens[COMPONENT])


def write_kubeconfig(path: Path, name: str, cluster: dict[str, str], token: str) -> None:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config))
