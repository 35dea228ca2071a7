"""The services that run a real program from its stock image: MongoDB, Redis (as Valkey) and Jaeger."""

import base64

from stratus.sample.topology import Service
from stratus.tools.kube.objects import Json

IMAGES = {"mongodb": "mongo:4.2", "redis": "valkey/valkey:9.1", "jaeger": "jaegertracing/all-in-one:1.31"}
JAEGER_QUERY_PORT = 16686
ROOT = ("root", "root")  # the name and password of a sample database's administrator
ACCOUNT = ("admin", "admin")  # and of the account that its client uses
DATA = "/data"

_MONGOD = f"mongod --dbpath {DATA} --nojournal --wiredTigerCacheSizeGB 0.25"
_MONGOD += " --setParameter diagnosticDataCollectionEnabled=false"


def account(database: str) -> str:
    """JavaScript that creates the client's account."""
    roles = f"['userAdminAnyDatabase', {{role: 'readWrite', db: '{database}'}}]"
    return f"db.createUser({{user: '{ACCOUNT[0]}', pwd: '{ACCOUNT[1]}', roles: {roles}}})"


def parts(name: str, service: Service) -> tuple[Json, list[Json], list[Json]]:
    """The container's own fields, the pod's volumes, and the objects behind them."""
    container: Json = {"image": IMAGES[service.runs]}
    if service.runs == "redis":
        return container | {"command": ["valkey-server", "--port", str(service.port), "--protected-mode", "no"]}, [], []
    if service.runs == "jaeger":
        arguments = [f"--collector.zipkin.host-port=:{service.port}", "--memory.max-traces=500", "--log-level=warn"]
        return container | {"args": [*arguments, f"--query.base-path={service.base_path}"]}, [], []
    if service.database:
        return container | {"command": ["sh", "-c", _with_accounts(service)]}, [], []
    return _from_config_file(name, service, container)


def _with_accounts(service: Service) -> str:
    """As with the stock image, accounts are made only in an empty database, so a restart brings none back."""
    root = f"db.createUser({{user: '{ROOT[0]}', pwd: '{ROOT[1]}', roles: ['root']}})"
    return (
        f"if [ ! -e {DATA}/WiredTiger ]; then\n"
        f"  {_MONGOD} --fork --logpath /tmp/first.log\n"
        f'  mongo --quiet admin --eval "{root}; {account(str(service.database))}"\n'
        f"  mongod --dbpath {DATA} --shutdown\n"
        f"fi\nexec {_MONGOD} --port {service.port} --bind_ip_all --auth\n"
    )


def _from_config_file(name: str, service: Service, container: Json) -> tuple[Json, list[Json], list[Json]]:
    import trustme

    certificate = trustme.CA().issue_cert(name).private_key_and_cert_chain_pem.bytes()
    objects: list[Json] = [
        {"kind": "ConfigMap", "data": {"mongod.conf": f"net:\n  port: {service.port}\n  tls:\n    mode: disabled\n"}},
        {"kind": "Secret", "data": {"tls.pem": base64.b64encode(certificate).decode()}},
    ]
    mounts = [
        {"name": "config", "mountPath": "/etc/mongod.conf", "subPath": "mongod.conf"},
        {"name": "tls", "mountPath": "/etc/tls"},
    ]
    return (
        container
        | {"command": [*_MONGOD.split(), "--bind_ip_all", "--config", "/etc/mongod.conf"], "volumeMounts": mounts},
        [{"name": "config", "configMap": {"name": name}}, {"name": "tls", "secret": {"secretName": name}}],
        [{"apiVersion": "v1", "metadata": {"name": name}, **each} for each in objects],
    )
