"""The lab as its users see it."""

import json
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from stratus.lab import credentials, host, images, inside, network, node, stock, store, toolchain
from stratus.lab.folder import Folder, locate
from stratus.lab.images import Image
from stratus.lab.packages import CONDA_PREFIX, Packages
from stratus.sample import monitoring
from stratus.tools.errors import StratusError
from stratus.tools.waiting import wait_until

_WAIT_SECONDS = 180
_HELM = Packages(conda=("kubernetes-helm=4",))
_NOT_RUNNING = ("The lab is not running.", "Run `stratus lab up`.")


class Status(BaseModel):
    """All but the first two fields are set only while the lab is running."""

    running: bool
    directory: Path
    kubernetes: str | None = None
    server: str | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    prometheus: str | None = None
    pid: int | None = None


class Lab:
    """One cluster, known by its folder. Any number of processes may hold a `Lab` for the same one."""

    context = credentials.CONTEXT
    prometheus_url = monitoring.url()

    def __init__(self, directory: Path | str | None = None, *, kubernetes: str | None = None) -> None:
        """With no `kubernetes`, a running lab of any version will do, and a new one gets the default."""
        if kubernetes is not None:
            toolchain.minor_version(kubernetes)
        self.directory = locate(directory)
        self._folder = Folder(self.directory)
        self._kubernetes = kubernetes
        self.kubeconfig = self._folder.kubeconfig
        self.audit_log = self._folder.audit_log
        self.scratch = self._folder.node / "scratch"  # for the caches of programs that are run against it

    @property
    def running(self) -> bool:
        """Whether `up` has finished and the node is still alive."""
        with _explained():
            return self._folder.ready.exists() and node.supervisor(self._folder) is not None

    def require_running(self) -> None:
        if not self.running:
            raise StratusError(*_NOT_RUNNING)

    def status(self) -> Status:
        if not self.running or not (record := node.record(self._folder)):
            return Status(running=False, directory=self.directory)
        return Status(
            running=True,
            directory=self.directory,
            kubernetes=record.kubernetes,
            server=f"https://127.0.0.1:{record.port}",
            kubeconfig=self.kubeconfig,
            context=self.context,
            prometheus=self.prometheus_url,
            pid=record.pid,
        )

    def up(self, progress: store.Progress = store.silent) -> bool:
        """Start the lab unless it is running, and say whether this call did. One that fails leaves only logs."""
        if problems := host.problems(self.directory):
            raise StratusError("This host cannot run the lab.", "\n".join(problems))
        self._folder.claim()
        with _explained(), _unwinding_on_termination(), store.locked(self._folder.lock, progress):
            if version := self.status().kubernetes:
                if self._kubernetes not in (None, version):
                    raise StratusError(
                        f"The lab is running Kubernetes {version}, not {self._kubernetes}.",
                        "Run `stratus lab down` first.",
                    )
                return False
            self._stop()
            try:
                self._start(progress)
            except BaseException:
                self._stop(keep_logs=True)
                raise
            return True

    def down(self, progress: store.Progress = store.silent) -> None:
        """Stop the lab and delete its data. The cache stays."""
        with _explained():
            if self._folder.claimed:
                with store.locked(self._folder.lock, progress):
                    self._stop()

    def tool(self, name: str) -> Path:
        """One of the node's programs, such as the matching kubectl."""
        return self._tools(store.silent).find(name)

    def kubectl(self, *arguments: str, stdin: str | None = None, check: bool = True) -> str:
        """Run kubectl against the lab and return its standard output."""
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self._folder.node}/kubectl"]
        command = [str(self.tool("kubectl")), *options, *arguments]
        result = subprocess.run(command, input=stdin or "", capture_output=True, text=True, check=False)
        if check and result.returncode != 0:
            raise StratusError(f"kubectl {' '.join(arguments)} failed: {result.stderr.strip()}", self._see_logs)
        return result.stdout

    def helm(self) -> Path:
        """The program, which is fetched on first use."""
        return _HELM.install() / CONDA_PREFIX / "bin/helm"

    def remove_volume(self, name: str) -> None:
        """Delete the node's folder /mnt/NAME, as nothing does for a `hostPath` volume."""
        if not name or "/" in name or name.startswith("."):
            raise ValueError(f"{name!r} is not the name of a folder")
        shutil.rmtree(self._folder.node / "files/mnt" / name, ignore_errors=True)

    def ensure_image(self, image: Image, progress: store.Progress = store.silent) -> None:
        """Like `import_image`, but for the nodes that have this very image under its names."""
        names = (*image.names, f"localhost/stratus-lab/fingerprint:{images.fingerprint(image)}")

        def lacks(ctr: list[str]) -> bool:
            listing = subprocess.run([*ctr, "list"], capture_output=True, text=True, timeout=60, check=False).stdout
            digests = {name: digest for name, _, digest, *_ in map(str.split, listing.splitlines())}
            return names[-1] not in digests or len({digests.get(name) for name in names}) > 1

        with store.locked(self._folder.root / "images.lock", progress):  # containerd refuses a name that another adds
            if lacking := list(filter(lacks, self._ctrs())):
                self._import(replace(image, names=names), lacking, progress)

    def import_image(
        self, image: Image | Path, progress: store.Progress = store.silent, only: network.Node | None = None
    ) -> None:
        """Put an image on the running nodes: one to be packed here, or an archive from `docker save`."""
        self._import(image, self._ctrs(only), progress)

    def _import(self, image: Image | Path, ctrs: list[list[str]], progress: store.Progress) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder.node) as scratch:
            archive = image if isinstance(image, Path) else Path(scratch, "image.tar")
            if isinstance(image, Image):
                images.pack(image, archive, progress)
            for ctr in ctrs:
                self._load([*ctr, "import", str(archive)])

    def _load(self, command: list[str]) -> None:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ctr:
            try:  # If the node dies, ctr waits for it for ever.
                self._wait("The image", lambda: ctr.poll() is not None, interval=0.05)
            finally:
                ctr.kill()
            output = ctr.communicate()[0].decode(errors="replace").strip()
        if ctr.returncode != 0:
            raise StratusError(f"Could not import an image: {output}", self._see_logs)

    def _ctrs(self, only: network.Node | None = None) -> list[list[str]]:
        nodes = [only] if only else [network.FIRST, *network.WORKERS]
        sockets = [node.containerd_socket(first) for each in nodes if (first := inside.init(self._folder, each))]
        if not sockets:
            raise StratusError(*_NOT_RUNNING)
        return [[str(self.tool("ctr")), f"--address={socket}", "--namespace=k8s.io", "images"] for socket in sockets]

    @property
    def _see_logs(self) -> str:
        return f"The lab's logs are in {self._folder.logs}."

    def _tools(self, progress: store.Progress) -> toolchain.Toolchain:
        if record := node.record(self._folder):
            return record.tools
        return toolchain.Toolchain.install(self._kubernetes or toolchain.DEFAULT_KUBERNETES, progress)

    def _start(self, progress: store.Progress) -> None:
        version, tools = self._kubernetes or toolchain.DEFAULT_KUBERNETES, self._tools(progress)
        progress(f"Starting Kubernetes {version}")
        node.start(self._folder, version, tools)
        self._wait("containerd", lambda: inside.has_containerd(self._folder, network.FIRST))
        for image in stock.IMAGES:
            progress(f"Loading {image.names[0]}")
            self.import_image(image, progress)
        progress("Waiting for the node")
        self._wait("The node", self._node_is_ready)
        self._start_monitoring(progress)
        self._folder.ready.touch()

    def _start_monitoring(self, progress: store.Progress) -> None:
        progress("Starting Prometheus")
        manifests = {"apiVersion": "v1", "kind": "List", "items": monitoring.manifests()}
        self.kubectl("apply", "--server-side", "--filename=-", stdin=json.dumps(manifests))
        proxy = f"/api/v1/namespaces/{monitoring.NAMESPACE}/services/{monitoring.NAME}:{monitoring.PORT}/proxy"
        self._wait("Prometheus", lambda: bool(self._poll("get", f"--raw={proxy}/-/ready")))

    def _poll(self, *arguments: str) -> str:
        return self.kubectl(*arguments, "--request-timeout=5s", check=False)

    def _stop(self, *, keep_logs: bool = False) -> None:
        node.stop(self._folder)
        self._folder.clear(keep_logs=keep_logs)

    def _node_is_ready(self) -> bool:
        state = '{.items[*].status.conditions[?(@.type=="Ready")].status}{.items[*].spec.taints}'
        return self._poll("get", "nodes", f"--output=jsonpath={state}") == "True"

    def _wait(self, subject: str, ready: Callable[[], bool], interval: float = 0.3) -> None:
        def holds() -> bool:
            if ready():
                return True
            if not node.supervisor(self._folder):
                last_words = (self._folder.logs / "node.log").read_text().strip().rpartition("\n")[2]
                raise StratusError(f"The lab has stopped: {last_words or 'it was killed'}.", self._see_logs)
            return False

        if not wait_until(holds, _WAIT_SECONDS, interval):
            raise StratusError(f"{subject} was not ready after {_WAIT_SECONDS} s.", self._see_logs)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn what the operating system refuses into a message with a remedy."""
    try:
        yield
    except PermissionError as error:
        raise StratusError(f"The lab belongs to root: {error}", "Run the command with sudo.") from error
    except OSError as error:
        raise StratusError(
            f"The lab could not use its files: {error}",
            "Free some disk space, or choose other folders with STRATUS_LAB_DIR and STRATUS_CACHE.",
        ) from error


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let SIGTERM and SIGHUP run the clean-up that Ctrl-C does, unless the program handles them itself."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    numbers = (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    unhandled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
