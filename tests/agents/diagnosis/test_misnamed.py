"""Names that were never right, where the namespace holds only one that can have been meant."""

import pytest

from tests.agents.diagnosis.builders import UNREADY, World, main, mounting, template

UNCONFIGURED = {"state": {"waiting": {"reason": "CreateContainerConfigError", "message": "configmap not found"}}}


def asking_for(world: World, database: str, said: str, edited: bool = True) -> None:
    world.deploy("db", template("db", {"POSTGRES_DB": "posts"}))
    world.deploy("api", template("api", {"DB_ADDR": "db:7000"}, pod=mounting("conf")))
    config = world.add("ConfigMap", "conf", data={"db.ini": f"name = {database}\npool = 4\n"})
    if edited:
        world.edit(config, data=config["data"])
    world.log("api", said.format(database))


@pytest.mark.parametrize(
    "said",
    [
        'connection to server at "db", port 7000 failed: FATAL: database "{}" does not exist',
        r'{{"level":"error","msg":"pq: database \"{}\" does not exist"}}',
        "ERROR 1049 (42000): Unknown database '{}'",
    ],
)
def test_a_database_name_is_corrected_to_the_one_that_its_server_declares(world: World, said: str) -> None:
    asking_for(world, "posts_test", said)
    assert world.repaired()["data"] == {"db.ini": "name = posts\npool = 4\n"}


@pytest.mark.parametrize(("database", "edited"), [("billing", True), ("posts_test", False)])
def test_a_database_that_may_be_meant_is_left_to_a_person(world: World, database: str, edited: bool) -> None:
    asking_for(world, database, 'FATAL: database "{}" does not exist', edited)
    cause = world.causes()[0]
    assert (cause.rule, cause.remedies) == ("wrong-database", ())


@pytest.mark.parametrize(
    ("there", "meant"),
    [
        (["db-settings"], "db-settings"),
        (["db-settings", "db-tuning"], None),
        (["web-settings"], None),
        (["db-files"], None),
    ],
)
def test_a_missing_config_map_is_taken_for_the_workloads_only_unused_one(world, there, meant) -> None:
    world.deploy("db", template("db", pod=mounting("db-files"), envFrom=[{"configMapRef": {"name": "db-config"}}]))
    for name in {"db-files", *there}:
        world.add("ConfigMap", name, data={"POOL": "4"})
    world.fail("db", UNCONFIGURED)
    offered = [main(world.after(plan))["envFrom"] for cause in world.causes() for plan in cause.remedies]
    assert offered == ([[{"configMapRef": {"name": meant}}]] if meant else [])


@pytest.mark.parametrize(("port", "waits_for"), [(5432, ["db"]), (6379, [])])
def test_an_init_container_waits_for_the_service_that_its_program_dials(world, port, waits_for) -> None:
    def waiting(host: str) -> list[dict]:
        return [{"name": "wait", "command": ["sh", "-c", f"until nc -z {host} {port}; do sleep 1; done"]}]

    world["Service/db"]["spec"]["ports"] = [{"port": 5432, "targetPort": 7000}]
    world.deploy("api", template("api", {"DB_ADDR": "db:5432"}, pod={"initContainers": waiting("postgres")}))
    world.fail("api", UNREADY)
    world.log("api", "ERROR nc: bad address 'postgres'")
    pods = [world.after(plan)["spec"]["template"]["spec"] for cause in world.causes() for plan in cause.remedies]
    assert [pod["initContainers"] for pod in pods] == list(map(waiting, waits_for))
